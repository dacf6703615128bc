//! Shell completions.

use std::process::Command;

use crate::lab::{Finished, Running, readygate};

#[test]
fn bash_completes_commands_and_flags() {
    let script = Finished::of(readygate("completions bash")).succeeded();
    let complete = |words: &[&str]| {
        let call = r#"source /dev/stdin; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            _readygate readygate "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
        let mut bash = Running::of(Command::new("bash").args(["-c", call, "bash", "readygate"]).args(words));
        bash.send(&script);
        bash.finish().succeeded()
    };
    assert_eq!([complete(&["expl"]), complete(&["serve", "--tls-k"])], ["explain\n", "--tls-key\n"]);
    for shell in ["zsh", "fish"] {
        Finished::of(readygate(&format!("completions {shell}"))).says(0, "behind-mesh");
    }
}
