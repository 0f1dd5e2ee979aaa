import JSONRPC
import Worker

/// `cardpipe completion`. Every word in its scripts is a declared name, so none needs quoting.
struct CompletionCommand: NamedCommand {
    private enum Shell: String, CaseIterable {
        case bash, zsh, fish
    }

    static let name = "completion"
    static let help = """
        Usage: cardpipe completion bash|zsh|fish

        Prints a script that completes commands, options, methods and params. To use it:
          source <(cardpipe completion bash)      in ~/.bashrc, and likewise in ~/.zshrc
          cardpipe completion fish > ~/.config/fish/completions/cardpipe.fish
        """

    private let shell: Shell
    private let methods: [Declaration]
    private let commands = Invocation.namedCommands.map { $0.name }.joined(separator: " ")

    init(_ invocation: Invocation, _ configuration: Configuration) throws {
        guard invocation.operands.count == 1, let shell = Shell(rawValue: invocation.operands[0]) else {
            throw UsageError("completion needs one of bash, zsh and fish.")
        }
        self.shell = shell
        methods = configuration.declarations.filter { !$0.name.hasPrefix("$") }
    }

    func run() throws -> Int32 {
        switch shell {
        case .bash: try writeLine(bash)
        case .zsh: try writeLine(zsh)
        case .fish: try writeLine(fish)
        }
        return 0
    }

    private var methodNames: String { methods.map(\.name).joined(separator: " ") }

    private func params(of method: Declaration) -> String { method.params.map { $0.name + "=" }.joined(separator: " ") }

    private var bash: String {
        """
        _cardpipe() {
            local word choices="\(commands)" typed=${COMP_WORDS[COMP_CWORD]}
            for word in "${COMP_WORDS[@]:1:$((COMP_CWORD - 1))}"; do
                case $word in
                call) choices="\(methodNames)" ;;
        \(paramCases)
                esac
            done
            [[ $typed == -* ]] && choices="\(Invocation.flags.joined(separator: " "))"
            COMPREPLY=($(compgen -W "$choices" -- "$typed"))
            [[ ${COMPREPLY[*]} == *= ]] && compopt -o nospace 2>/dev/null
            return 0
        }
        complete -o default -F _cardpipe cardpipe
        """
    }

    /// It can be sourced, or be the file `_cardpipe` on `fpath`.
    private var zsh: String {
        """
        #compdef cardpipe
        _cardpipe() {
            local word choices="\(commands)"
            for word in ${words[2,CURRENT-1]}; do
                case $word in
                call) choices="\(methodNames)" ;;
        \(paramCases)
                esac
            done
            [[ $PREFIX == -* ]] && choices="\(Invocation.flags.joined(separator: " "))"
            local suffix=' '
            [[ $choices == *= ]] && suffix=''
            compadd -S "$suffix" -- ${=choices} || _files
        }
        if [[ $funcstack[1] == _cardpipe ]]; then
            _cardpipe
        else
            (($+functions[compdef])) || { autoload -U compinit && compinit }
            compdef _cardpipe cardpipe
        fi
        """
    }

    private var paramCases: String {
        methods.map { "        \($0.name)) choices=\"\(params(of: $0))\" ;;" }.joined(separator: "\n")
    }

    private var fish: String {
        let seen = "__fish_seen_subcommand_from"
        let rules =
            [
                "-f -n 'not \(seen) \(commands)' -a '\(commands)'",
                "-f -n '\(seen) call; and not \(seen) \(methodNames)' -a '\(methodNames)'",
            ]
            + methods.map { "-f -n '\(seen) \($0.name)' -a '\(params(of: $0))'" }
            + Invocation.flags.map { "-l \($0.dropFirst(2))" }
        return rules.map { "complete -c cardpipe " + $0 }.joined(separator: "\n")
    }
}
