#compdef drilltop
# zsh completion for drilltop. The program knows the words: see src/cli/completion/completion.h.

local -i dashes=${words[(ie)--]} result=1
if (( dashes < CURRENT )); then
  shift dashes words
  (( CURRENT -= dashes ))
  _normal
  return
fi

local -a lines candidates
local line
lines=(${(f)"$(${${(Q)words[1]}/#\~/$HOME} __complete $(( CURRENT - 1 )) \
  "${(@)words[2,CURRENT-1]}" "$QIPREFIX$PREFIX" "${(@)words[CURRENT+1,-1]}" 2>/dev/null)"})

# _describe ends a word at its first bare colon. zsh itself quotes the word that it inserts.
for line in $lines[2,-1]; do
  candidates+=("${${${line%%$'\t'*}//\\/\\\\}//:/\\:}${${line#*$'\t'}:+:${line#*$'\t'}}")
done
_describe -t words word candidates && result=0

compset -P '--[^=]#='
case ${lines[1]%%$'\t'*} in
  files) _files && result=0 ;;
  folders) _files -/ && result=0 ;;
esac
return result
