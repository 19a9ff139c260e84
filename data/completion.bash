# shellcheck shell=bash
# bash completion for drilltop. The program knows the words: see src/cli/completion/completion.h.

# Adds a candidate to the reply, as what readline has to replace plus the rest of it, quoted.
# Names come from recordings, so none may be expanded, here or when the line is run.
_drilltop_offer() {
    local replaced=$1 typed=$2 candidate=$3
    local rest=${candidate#"$typed"}
    if [[ ${COMP_LINE:COMP_POINT-${#replaced}-1:1} == [\'\"] ]]; then
        [[ $candidate != *[\'\"\$\`\\!]* ]] || return 0
    else
        # A last backslash that escapes nothing yet would undo the first one of the rest.
        [[ $replaced =~ (^|[^\\])(\\\\)*\\$ ]] && replaced=${replaced%?}
        [[ -z $rest ]] || printf -v rest %q "$rest"
    fi
    COMPREPLY+=("$replaced$rest")
}

_drilltop() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword i
    _init_completion -n =: || return
    for ((i = 1; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            _command_offset $((i + 1))
            return
        fi
    done

    local paths typed candidate
    words[cword]=$cur
    {
        IFS=$'\t' read -r paths typed
        cur=${cur#--*=}
        case $paths in
        files) _filedir ;;
        folders) _filedir -d ;;
        esac
        while IFS=$'\t' read -r candidate _; do
            _drilltop_offer "$2" "$typed" "$candidate"
        done
    } < <("${1/#\~/$HOME}" __complete "$cword" "${words[@]:1}" 2>/dev/null)
}

complete -F _drilltop drilltop
