//! Quoting that brings any text unchanged through a scheduler.

/// The characters that JSON leaves as they are and YAML does not, besides control characters.
const SPECIAL_IN_YAML: [char; 5] = ['\u{2028}', '\u{2029}', '\u{feff}', '\u{fffe}', '\u{ffff}'];

/// One word for a POSIX shell.
pub(super) fn shell(word: &str) -> String {
    if !word.is_empty() && word.chars().all(is_plain_in_shell) {
        return word.to_owned();
    }

    // A scheduler reads the script before the shell does. An empty `''` splits what it would act
    // on: GitHub's `${{`, GitLab's `$[[`, and the DOS line end that `sbatch` refuses.
    let escaped = word
        .replace('\'', r"'\''")
        .replace("${{", "$''{{")
        .replace("$[[", "$''[[")
        .replace("\r\n", "\r''\n");
    format!("'{escaped}'")
}

fn is_plain_in_shell(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-./:,+@".contains(character)
}

/// A YAML string: JSON's form, with the characters escaped that only YAML minds.
pub(super) fn yaml(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    let mut yaml = String::new();
    for character in json.chars() {
        if character.is_control() || SPECIAL_IN_YAML.contains(&character) {
            yaml += &format!("\\u{:04x}", u32::from(character));
        } else {
            yaml.push(character);
        }
    }
    yaml
}
