# bash completion for iapssh, iapscp and iapsftp
# shellcheck shell=bash

_iapssh() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local job=${COMP_WORDS[0]##*/} words="" user="" suffix=""
    local subcommands="init doctor ls status open close ssh-config proxy forward"
    job=${job#iap}
    if [[ $job == ssh && $COMP_CWORD -gt 1 && " $subcommands scp sftp " == *" ${COMP_WORDS[1]} "* ]]; then
        job=${COMP_WORDS[1]}
    fi
    # bash splits --name=value into three words.
    [[ $current == = ]] && current=""
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}

    case $previous:$current in
        --tunnel:*) words="gcloud native" ;;
        --reuse:* | --ahead:*) words="yes no" ;;
        --log-level:*) words="debug info warn error off" ;;
        -[iF]:* | --inventory:* | --log-file:* | --ssh-key-file:* | init:[!-]* | init:) return ;;
        *:-*)
            words="--help --tunnel --reuse --ahead --persist --wait --inventory --direct --log-level --log-file --zone --project
                --account --configuration --impersonate-service-account --ssh-key-file --ssh-key-expire-after"
            case $job in
                doctor) words+=" --all --json --permissions" ;;
                ls) words+=" --json --names" ;;
                status) words+=" --json" ;;
                proxy) words+=" --dry-run --ssh" ;;
                init) words+=" --dry-run --plugin" ;;
                ssh | scp | sftp) words+=" --dry-run" ;;
            esac
            ;;
        *)
            [[ $current == *@* ]] && user=${current%@*}@
            [[ $job == scp ]] && suffix=:
            words=$(iapssh ls --names 2>/dev/null)
            [[ $job == ssh && $COMP_CWORD == 1 && -z $user ]] && words+=" $subcommands ssh scp sftp"
            ;;
    esac
    mapfile -t COMPREPLY < <(compgen -P "$user" -S "$suffix" -W "$words" -- "${current#"$user"}")
    if [[ -n $suffix ]]; then
        [[ ${#COMPREPLY[@]} -gt 0 ]] && compopt -o nospace 2>/dev/null
        [[ ${#COMPREPLY[@]} -gt 0 ]] && mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$current")
    fi
    return 0
}

complete -o default -F _iapssh iapssh iapscp iapsftp
