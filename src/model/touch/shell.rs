//! Splits a command line into words, if it uses nothing but quotes, globs, pipes and lists.

use std::mem::take;

/// These neither read nor write a file.
const HARMLESS_REDIRECTS: [&str; 8] = [
    "2>/dev/null",
    "2> /dev/null",
    "&>/dev/null",
    ">/dev/null",
    "> /dev/null",
    "</dev/null",
    "2>&1",
    ">&2",
];

#[derive(Default)]
pub(super) struct Word {
    pub text: String,
    pub is_glob: bool,
}

/// How a command is joined to the one before it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Joint {
    #[default]
    Then,
    And,
    Or,
    Pipe,
}

#[derive(Default)]
pub(super) struct Command {
    pub joint: Joint,
    pub words: Vec<Word>,
}

pub(super) fn parse(mut script: &str) -> Option<Vec<Command>> {
    let (mut commands, mut command) = (Vec::new(), Command::default());
    loop {
        script = script.trim_start_matches([' ', '\t']);
        let joints = [
            ("&&", Joint::And),
            ("||", Joint::Or),
            ("|", Joint::Pipe),
            (";", Joint::Then),
            ("\n", Joint::Then),
        ];
        if let Some((sign, joint)) = joints.into_iter().find(|(sign, _)| script.starts_with(sign)) {
            script = &script[sign.len()..];
            if !command.words.is_empty() {
                commands.push(take(&mut command));
                command.joint = joint;
            }
        } else if let Some(rest) = HARMLESS_REDIRECTS.iter().find_map(|it| script.strip_prefix(it))
        {
            rest.chars().next().is_none_or(ends_word).then_some(())?;
            script = rest;
        } else if script.is_empty() {
            commands.extend((!command.words.is_empty()).then_some(command));
            return Some(commands);
        } else {
            command.words.push(word(&mut script)?);
        }
    }
}

fn ends_word(letter: char) -> bool {
    " \t\n|;&".contains(letter)
}

fn word(script: &mut &str) -> Option<Word> {
    if script.starts_with(['&', '~', '#']) {
        return None;
    }
    let mut word = Word::default();
    let mut rest = script.chars();
    while let Some(letter) = rest.clone().next().filter(|letter| !ends_word(*letter)) {
        rest.next();
        match letter {
            '\'' => {
                let (quoted, after) = rest.as_str().split_once('\'')?;
                word.text += quoted;
                rest = after.chars();
            }
            '"' => loop {
                match rest.next()? {
                    '"' => break,
                    '$' if rest.as_str().starts_with(['"', '|', ')']) => word.text.push('$'),
                    '$' | '`' => return None,
                    '\\' => match rest.next()? {
                        '\n' => return None,
                        escaped @ ('$' | '`' | '"' | '\\') => word.text.push(escaped),
                        other => word.text.extend(['\\', other]),
                    },
                    other => word.text.push(other),
                }
            },
            '\\' => word.text.push(rest.next().filter(|escaped| *escaped != '\n')?),
            '$' | '`' | '(' | ')' | '{' | '}' | '<' | '>' => return None,
            other => {
                word.is_glob |= "*?[".contains(other);
                word.text.push(other);
            }
        }
    }
    *script = rest.as_str();
    Some(word)
}
