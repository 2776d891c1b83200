//! Finds the flags that matter to ctsel among the user's arguments for a runner.

/// Some flags that ctsel treats alike. `Role` says how.
pub(crate) struct Flags<Role> {
    role: Role,
    /// Those with a value: `-j 4`, `-j4`, `--jobs 4` or `--jobs=4`.
    options: &'static [&'static str],
    /// Those without one.
    switches: &'static [&'static str],
}

impl<Role> Flags<Role> {
    pub const fn new(role: Role, options: &'static [&str], switches: &'static [&str]) -> Self {
        Self {
            role,
            options,
            switches,
        }
    }
}

/// The user's arguments, in their order.
pub(crate) struct Arguments<Role> {
    all: Vec<Argument<Role>>,
}

/// A flag with its value, or another word.
struct Argument<Role> {
    /// `None` if it only matters to the runner.
    role: Option<Role>,
    value: Option<String>,
    /// As the user wrote it.
    words: Vec<String>,
}

impl<Role: Copy + PartialEq> Arguments<Role> {
    /// What follows `--` is for the tests, and has no role.
    pub fn parse(words: &[String], known: &[Flags<Role>]) -> Self {
        let mut all = Vec::new();
        let mut words = words.iter().cloned();
        while let Some(word) = words.next() {
            let mut argument = Argument {
                role: None,
                value: None,
                words: vec![word.clone()],
            };
            let is_switch = |flags: &&Flags<Role>| flags.switches.contains(&word.as_str());

            if word == "--" {
                argument.words.extend(&mut words);
            } else if let Some(flags) = known.iter().find(is_switch) {
                argument.role = Some(flags.role);
            } else if let Some((role, attached)) = option_in(&word, known) {
                argument.role = Some(role);
                if attached.is_empty() {
                    argument.value = words.next();
                    argument.words.extend(argument.value.clone());
                } else {
                    let value = attached.strip_prefix('=').unwrap_or(attached);
                    argument.value = Some(value.to_owned());
                }
            }
            all.push(argument);
        }
        Self { all }
    }

    /// Gives another role to the flags of `old` whose value passes the test.
    pub fn reassign(&mut self, old: Role, new: Role, test: impl Fn(&str) -> bool) {
        for argument in &mut self.all {
            if argument.role == Some(old) && argument.value.as_deref().is_some_and(&test) {
                argument.role = Some(new);
            }
        }
    }

    pub fn has(&self, role: Role) -> bool {
        self.with(role).next().is_some()
    }

    /// The value of the last flag with this role.
    pub fn value(&self, role: Role) -> Option<&str> {
        self.values(role).last()
    }

    pub fn values(&self, role: Role) -> impl Iterator<Item = &str> {
        let arguments = self.with(role);
        arguments.filter_map(|argument| argument.value.as_deref())
    }

    /// The words of the flags with this role.
    pub fn words_of(&self, role: Role) -> impl Iterator<Item = &String> {
        self.with(role).flat_map(|argument| &argument.words)
    }

    /// All words but those of the flags with these roles.
    pub fn words_without(&self, roles: &[Role]) -> Vec<&String> {
        let mut words = Vec::new();
        for argument in &self.all {
            if !argument.role.is_some_and(|role| roles.contains(&role)) {
                words.extend(&argument.words);
            }
        }
        words
    }

    fn with(&self, role: Role) -> impl Iterator<Item = &Argument<Role>> {
        let all = self.all.iter();
        all.filter(move |argument| argument.role == Some(role))
    }
}

/// The role of the option that a word starts with, and the rest of the word. The longest name wins,
/// as `-LE` does over `-L`.
fn option_in<'w, Role: Copy>(word: &'w str, known: &[Flags<Role>]) -> Option<(Role, &'w str)> {
    let mut found = Vec::new();
    for flags in known {
        for name in flags.options {
            if let Some(rest) = word.strip_prefix(name)
                && (rest.is_empty() || rest.starts_with('=') || !name.starts_with("--"))
            {
                found.push((flags.role, rest));
            }
        }
    }
    found.into_iter().min_by_key(|(_, rest)| rest.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    const KNOWN: &[Flags<char>] = &[
        Flags::new('l', &["-L", "--label"], &["--all"]),
        Flags::new('e', &["-LE"], &[]),
    ];

    #[test]
    fn a_flag_is_found_in_each_spelling_until_the_double_dash() {
        let line = "-L a -Lb --label=c --labels -LE -L --all x --label d -- -L e";
        let words: Vec<String> = line.split(' ').map(String::from).collect();
        let arguments = Arguments::parse(&words, KNOWN);

        assert!(arguments.values('l').eq(["a", "b", "c", "d"]));
        assert_eq!(arguments.value('e'), Some("-L"));
        assert_eq!(
            arguments.words_without(&['l', 'e']),
            ["--labels", "x", "--", "-L", "e"]
        );
    }
}
