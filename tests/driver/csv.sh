#!/bin/sh
# CSV as people have it: each form reads as the clean file, or is refused with its cause.
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/expect.sh"

cat >tables.arr <<'END'
entry matrix (a: [][]f64) = a
entry vector (xs: []f32) = xs
entry counts (xs: []i32) = xs
entry flags (xs: []bool) = xs
entry scaled (k: f32) (xs: []f32) = map (* k) xs
entry pair [n] (weight: [n]f32) (height: [n]i32) = (weight, height)
entry price (unit_price: []f32) = unit_price
entry cube (a: [][][]f32) = a
END
holds arrc tables.arr

# reads ENTRY RESULT TEXT [OPTION]: both from a file and from standard input.
reads() {
    given "$3"
    cp input table.CSV
    prints "$2" ./tables -e "$1" ${4:+"$4"}
    prints "$2" ./tables -e "$1" ${4:+"$4"} table.CSV
}

rejects() {
    printf '%b' "$3" >table.csv
    refuses 1 "$2" ./tables -e "$1" table.csv
}

clean='[[1.5f64, -2.0f64], [1234.25f64, 0.5f64]]'
for text in \
    '1.5,-2\n1234.25,0.5\n' \
    '1.5,-2\n1234.25,.5' \
    '\0357\0273\02771.5,-2\r\n1234.25,0.5\r\n' \
    '1.5,-2\r1234.25,0.5\r' \
    'x,y\n1.5,-2\n1234.25,0.5\n' \
    '# employee, b\n1.5e0,-2.000e+00\n1.23425E3,5e-1\n' \
    'Sales; 2024, north\n\nx1,Weight [kg]\n\n1.5,-2\n,\n1234.25,0.5\n\n\n' \
    'Gr\0366\0337e,\n"a ""b""","c,\nd"\n"1.5","-2"\n"1,234.25" , "0.5"\n' \
    'sep=;\nx;y\n1,5;-2\n1234,25;0,5\n' \
    '1,5;\0342\0210\02222\n1.234,25;0,5\n' \
    '1,5;-2\n1\0302\0240234,25;0,5\n' \
    '1.5;-2\n1234.25;0.5\n' \
    '"1,5",-2\n"1234,25","0,5"\n' \
    'x\ty\n1.5\t-2\n1234.25\t0.5\n' \
    '1,5\t-2\n1234,25\t0,5\n' \
    ' 1.5 ,\t-2\t\n 1234.25 ,\t0.5\t\n' \
    '1.500000000000000000e+00 -2.000000000000000000e+00\n1.23425e+03 5e-01\n' \
    '# Run 7 of 2024\n# x y\n   1.5    -2  \n1234.25  0.5\n' \
    'A title of words\n1.5 -2\n1234.25 0.5\n' \
    '1.5 -2\n# 3 4\n1234.25 0.5\n# End of run 7\n' \
    'x[0],x[1]\n1.5\0302\0240,\0302\0240-2\n1234.25,0.5\n' \
    '\t1.5\t-2\n\t1234.25\t0.5\n' \
    '1.5|-2\n1234.25|0.5\n' \
    ',x,y,\n,1.5,-2,\n,1234.25,0.5,\n'; do
    reads matrix "$clean" "$text"
done
reads matrix 'empty([0][2]f64)' 'x,y\n'
reads matrix '[[1.234f64, 2.0f64]]' '1,234;2\n'
reads matrix '[[1.234f64, 2.0f64]]' '1.234;2\n' --decimal=point
reads matrix '[[1234.0f64, 2.0f64]]' '1.234;2\n' --decimal=comma
reads matrix '[[1.0f64, 2.0f64, 3.0f64], [4.0f64, 5.0f64, 6.0f64]]' '1e0 2e0 3e0\n4e0 5e0 6e0\n'
reads matrix '[[1.0f64, 2.0f64], [3.0f64, 400.0f64]]' '1 2\n3 400\n'
reads matrix '[[1.0f64, 200.0f64], [3.0f64, 400.0f64]]' '1 200\n3 400\n' --decimal=point
reads counts '[1200i32, 3400i32]' '1 200\n3 400\n' --decimal=comma
reads counts '[25i32, 3400i32]' '25\n3 400\n'
reads counts '[1000i32, 3400i32]' '1 000\n3 400\n'
reads pair '[1.5f32, 2.5f32]\n[7i32, 8i32]' '# height weight\n7 1.5\n8 2.5\n'
reads matrix 'empty([0][2]f64)' 'A title\nx,y\n'
reads vector '[1.0f32, 2.5f32]' '1\n2.5\n'
reads vector '[1.0f32, 2.5f32]' '1, 2.5\n'
reads vector '[1.5f32, 2.25f32]' 'x\n1,5\n2,25\n' --decimal=comma
reads vector '[f32.nan, -f32.inf, f32.inf]' 'NaN,-inf,Infinity\n'
reads counts '[3i32, 10i32, 1000000i32, -7i32]' 'n\n3.0\n010\n"1,000,000"\n-7.000000e+00\n'
reads flags '[true, false, true, false]' 'ok\nTRUE\nFalse\n1\n0\n'
reads pair '[1.5f32, 2.5f32]\n[7i32, 8i32]' '1.5,7\n2.5,8\n'
reads pair '[1.5f32, 2.5f32]\n[7i32, 8i32]' 'name,Height,weight\nAda,7,1.5\n"B; C",8,2.5\n'
reads pair '[1.5f32]\n[7i32]' 'a,b\n1.5,7\n'
reads flags '[true, false]' '1.000e+00\n0.000e+00\n'
reads price '[2.0f32]' 'n,Unit price (EUR),Unit price\n1,3,2\n'

# However the header is dressed, it puts the columns in order.
for text in \
    'Height (cm),Weight [kg]\n7,1.5\n8,2.5\n' \
    '# height,weight\n7,1.5\n8,2.5\n' \
    'height,weight,notes\n7,1.5,\n8,2.5,\n' \
    'Weight\nheight,weight,notes\n\n7,1.5,\n8,2.5,\n' \
    '# height weight\n# cm kg\n7 1.5\n8 2.5\n' \
    'height,weight,tags\n7,1.5,a|b\n8,2.5,c|d; e\n' \
    '\theight\tweight\n0\t7\t1.5\n1\t8\t2.5\n'; do
    reads pair '[1.5f32, 2.5f32]\n[7i32, 8i32]' "$text"
done
rejects pair 'line 2: expected a value of type f32 in column 2, found "kg"' 'height,weight\ncm,kg\n7,1.5\n'
rejects pair 'line 2: column 3 is missing' 'name,height,weight\nAda,,\nBo,8,2.5\n'
rejects pair '(height: []i32): table.csv, line 1: the table that starts here has no column' 'weight,h\n1,2\n'

# Headers of numbers, as pandas writes them for an array.
rejects matrix 'line 1: this row may number the columns' '0,1\n1.5,-2\n1234.25,0.5\n'
rejects vector 'use --header=1 if it does' '0\n0.5\n1.0\n'
rejects matrix 'give its line with --header' 'Year,2024\n1.5,-2\n'
reads matrix "$clean" '0,1\n1.5,-2\n1234.25,0.5\n' --header=1
reads matrix "$clean" 'Sales,2024\n\n2023,2024\n1.5,-2\n1234.25,0.5\n' --header=3
reads vector '[0.0f32, 0.5f32]' '0\n0.5\n' --header=none
reads vector '[0.0f32, 0.5f32, 1.0f32]' '0\n0.5\n1\n'
given 'x\n1\n'
refuses 1 'line 7: --header names this line' ./tables -e vector --header=7
refuses 1 'found "x"' ./tables -e vector --header=none
refuses 1 'or "none", not "0"' ./tables -e vector --header=0

# Row labels, as R's write.table writes them.
rejects counts 'line 2: expected a value of type i32' '"x"\n"1" 200\n"2" 345\n'
rejects matrix 'line 1: the header has 2 cells, but the rows have up to 3' 'x y\n1 1.5 2\n2 3 4\n'
rejects matrix 'remove any row labels' ' x y\n0 1.5 2\n1 3 4\n'

for missing in '#NV' '#WERT!' '#NULL!' 'Err:502' missing; do
    rejects vector "line 2: expected a value of type f32 in column 1, found \"$missing\"" "x\n$missing\n1\n"
done
rejects matrix 'line 3: expected a value of type f64 in column 1, found "Source' 'a;b\n1;2\nSource: census 2024\n'
rejects flags 'found "2"' '1\n2\n'

given '2,5\n'
refuses 1 "line 1, column 2: found ',' after a value" ./tables -e scaled
given '2\nxs\n1\n3\n'
prints '[2.0f32, 6.0f32]' ./tables -e scaled
given '5\n'
refuses 1 "line 1, column 1: expected '[', found 5" ./tables -e vector
given '5 [1, 2]\n'
refuses 1 "expected '[', found 5" ./tables -e vector

rejects matrix 'table.csv, line 2: column 2 is missing' '1,2\n3\n4,5\n'
rejects matrix 'line 3: column 2 is missing' '1,2\n3,4\n5\n'
rejects matrix 'line 2: column 1 is empty' '1,2\n,4\n'
rejects vector 'line 3: column 1 is empty' 'x\n1\n""\n2\n'
rejects matrix 'line 1: expected a value of type f64 in column 2, found "x"' '1,x\n3,4\n'
rejects vector 'line 1: expected a value of type f32 in column 1, found "1O"' '1O\n2\n'
rejects vector 'found "N/A"' 'N/A\n2\n'
rejects vector 'found "?[2J?x"' '1\n"\033[2J\nx"\n'
rejects vector 'found "12%"' '12%\n2\n'
rejects matrix 'line 3: expected a value of type f64 in column 1, found "Total"' '1,2\n3,4\nTotal,6\n'
rejects matrix 'line 1: the header has 2 cells, but the rows have up to 3' 'x,y\n1,2,3\n'
rejects matrix 'line 1: the first column has no name' ',x,y\n0,1,2\n1,3,4\n'
rejects matrix 'line 1: 1.234 could have decimals or thousands' '1.234;2\n'
rejects matrix 'line 1: 1,234 could have decimals or thousands' '1,234\t2\n'
rejects matrix 'line 2: the spaces in 128 255 could separate columns or thousands' '1 200\n128 255\n'
rejects flags 'line 3: no row holds a number; the last starts with "yes"' 'yes\nno\nyes\n'
rejects vector 'no row holds a number; the last starts with "12 mph"' '12 mph\n'
for value in 'c(1, 2)' 'tensor([0.5])' 'array([[1, 2]])' '[true, false]'; do
    rejects matrix 'line 1: no row holds a number' "$value\n"
done
rejects matrix 'another decimal mark' '1,5;2.5\n'
rejects matrix 'line 2: a quote is never closed' '1,2\n"3,4\n'
rejects matrix 'UTF-16' '\0377\03761\0000,\00002\0000'
rejects matrix 'there is no table' '\n,\n'
rejects vector '--decimal=comma' '1,5\n2,25\n'
rejects vector '--decimal=comma' 'x\n1,5\n'
rejects matrix '--decimal=comma' 'x\n1,5\n2,25\n'
reads pair '[1.5f32, 2.5f32]\n[7i32, 8i32]' 'A title\n1.5,7\n2.5,8\n'
rejects vector 'the table has 2 rows of 3 columns' '1,2,3\n4,5,6\n'
rejects counts 'line 2: 3000000000 in column 1 does not fit in i32' '1\n3000000000\n'
rejects counts 'expected a value of type i32 in column 1, found "2.5"' '1\n2.5\n'
rejects pair 'named after argument height' 'height,mass\n7,1.5\n8,2.5\n'
rejects cube 'at most two dimensions' '1,2\n'
finish
