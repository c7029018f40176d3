# Prints what zsh offers after a line, one word to a line: zsh -f complete.zsh FOLDER LINE
# FOLDER holds _arrc. Completion runs only in the line editor, so the line is typed at a terminal.
zmodload zsh/zpty
: >offered
zpty shell zsh -f -i
zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -u -D"
zpty -w shell 'compadd() { local -a found; builtin compadd -O found "$@"; print -rl -- $found >>offered; builtin compadd "$@" }'
zpty -w shell 'once() { zle complete-word; exit }; zle -N once; bindkey "^I" once'
zpty -w -n shell "$2"$'\t'
while zpty -r shell line; do :; done
grep . offered | sort -u
