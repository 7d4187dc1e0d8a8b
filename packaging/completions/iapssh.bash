# bash completion for iapssh, iapscp and iapsftp
# shellcheck shell=bash

_iapssh() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local job=${COMP_WORDS[0]##*/} words="" user="" suffix="" word at value where=()
    local subcommands="init doctor ls run env keys status open close ssh-config proxy forward version help"
    job=${job#iap}
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $job == ssh && " $subcommands scp sftp " == *" $word "* ]] && job=$word
    done
    # bash splits --name=value and HOST:PATH into three words.
    for ((at = 1; at < COMP_CWORD - 1; at++)); do
        word=${COMP_WORDS[at]} value=${COMP_WORDS[at + 1]}
        [[ $value == = ]] && value=${COMP_WORDS[at + 2]}
        [[ $word == -i && " ssh scp sftp " != *" $job "* ]] && word=--inventory
        [[ $word == --inventory || $word == --env ]] && where+=("$word=$value")
    done
    COMPREPLY=()
    word=${COMP_LINE:0:COMP_POINT}
    if [[ ${word##* } =~ ^[^-/][^/]*: || ($job == run && $word == *" -- "*) ]]; then
        compopt +o default 2>/dev/null # what follows is on the VM
        return
    fi
    [[ $current == = ]] && current=""
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}

    case $previous:$current in
        --tunnel:*) words="gcloud native" ;;
        --login:*) words="iapssh gcloud" ;;
        --reuse:* | --ahead:* | --enrol:* | --enroll:* | --guess:*) words="yes no" ;;
        --log-level:*) words="debug info warn error off" ;;
        --env:* | remove:*) words=$(iapssh env --names 2>/dev/null) ;;
        -[iF]:* | --inventory:* | --log-file:* | --output-dir:* | --ssh-key-file:* | init:[!-]* | init: | add:*) return ;;
        --port:*) return ;;
        help:*) words=$subcommands ;;
        *:-*) words=$(iapssh help "$job" | grep -E '^(  )?-' | grep -oE -- '--[a-z-]+' | sort -u) ;;
        env:*) words="add remove" ;;
        *)
            [[ $current == *@* ]] && user=${current%@*}@
            [[ $job == scp ]] && suffix=:
            [[ " ls doctor run keys status open close ssh-config forward " == *" $job "* ]] && where+=(--groups)
            words=$(iapssh ls --names --cached "${where[@]}" 2>/dev/null)
            [[ $job == ssh && $COMP_CWORD == 1 && -z $user ]] && words+=" $subcommands ssh scp sftp"
            ;;
    esac
    # No mapfile: macOS has bash 3.
    while IFS= read -r word; do COMPREPLY+=("$word"); done < <(
        compgen -P "$user" -S "$suffix" -W "$words" -- "${current#"$user"}" &&
            [[ -n $suffix ]] && compgen -f -- "$current"
    )
    [[ -n $suffix && ${#COMPREPLY[@]} -gt 0 ]] && compopt -o nospace 2>/dev/null
    return 0
}

complete -o default -F _iapssh iapssh iapscp iapsftp
