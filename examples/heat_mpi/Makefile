# make BACKEND=cuda && mpirun -n 2 ./diffuse
BACKEND ?= c
ARRC ?= arrc
MPICC ?= mpicc
CFLAGS ?= -O2

diffuse: main.c heat.c
	$(MPICC) -std=c11 -Wall -Wextra $(CFLAGS) $^ -lm -ldl -pthread -o $@

# This also writes heat.h, heat.json and heat.d.
heat.c: heat.arr
	"$(ARRC)" --library --backend=$(BACKEND) --depfile=heat.d $<

-include heat.d
