//! Parts a model's answer from the reasoning that open models write into the same message.

use serde::de::IgnoredAny;

const TAGS: [(&str, &str); 5] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
];

/// An answer may speak of these tags, so they count only at the start of a line, outside code.
pub fn without_reasoning(message: &str) -> String {
    let mut answer = String::new();
    let mut rest = after_unopened_block(message.trim()).trim_start();
    let mut in_code = false;
    while let Some(line) = rest.split_inclusive('\n').next() {
        let tags = TAGS.iter().find(|tags| !in_code && opens_block(rest, tags));
        match tags.map(|(_, close)| rest.split_once(close)) {
            Some(Some((_, after))) => rest = after.trim_start(),
            // It never finished thinking.
            Some(None) if answer.is_empty() => break,
            Some(None) => {
                answer += rest;
                break;
            }
            None => {
                in_code ^= line.trim_start().starts_with("```");
                answer += line;
                rest = &rest[line.len()..];
            }
        }
    }
    answer.truncate(answer.trim_end().len());
    answer
}

/// In a sentence about the tags they are words, as in "<think> tags and </think> are kept".
fn opens_block(text: &str, (open, close): &(&str, &str)) -> bool {
    let Some(inside) = text.strip_prefix(open) else { return false };
    let goes_on = inside.strip_prefix(' ').is_some_and(|it| it.starts_with(char::is_lowercase));
    !goes_on || inside.split_once(close).is_some_and(|(thought, _)| !thought.ends_with(' '))
}

/// Some chat templates open the block themselves, so that the message holds only its end.
fn after_unopened_block(message: &str) -> &str {
    let Some((before, after)) = message.split_once("</think>") else { return message };
    let line = before.rsplit('\n').next().unwrap_or(before);
    let is_quoted = before.matches("```").count() % 2 == 1
        || line.matches('`').count() % 2 == 1
        || serde_json::from_str::<IgnoredAny>(message).is_ok();
    let is_a_word = line.ends_with(' ') && !line.trim_end().ends_with(['.', '?', '!']);
    let stands_apart = line.is_empty() || (!is_a_word && after.starts_with(['\n', '\r', '{', '[']));
    if stands_apart && !is_quoted && !before.contains("<think>") { after } else { message }
}

#[cfg(test)]
mod tests {
    use super::without_reasoning;

    #[test]
    fn reasoning_is_left_out() {
        for (message, answer) in [
            ("<think>Maybe {\"a\": 1}? No.</think>{\"a\": 2}", "{\"a\": 2}"),
            ("\n<thinking>a\n```\n</thinking>\n<think>b</think>\n\nyes", "yes"),
            ("One.\n<think>hm</think>\nTwo.", "One.\nTwo."),
            ("Is `a safe?\nNo.\n</think>\nno", "no"),
            ("<think> Maybe. </think> yes", "yes"),
            ("<think> maybe not</think> yes", "yes"),
            ("Maybe no.\n</think>\n\nyes", "yes"),
            ("<think>Maybe {\"a\": 1}", ""),
        ] {
            assert_eq!(without_reasoning(message), answer);
        }
    }

    #[test]
    fn an_answer_about_the_tags_is_whole() {
        for message in [
            "It strips <think>x</think> blocks, and a lone </think> too.",
            "Bug 1: a typo.\nBug 2: it fails when the reply lacks </think>\nBug 3: another.",
            "<think> tags are not stripped,\nand the closing </think> is left in too.",
            "Like this:\n```\n<think>x</think>\n```",
            "```\nx\n</think>\n```",
            r#"{"bug": "it splits at </think>[0]"}"#,
        ] {
            assert_eq!(without_reasoning(message), message);
        }
    }
}
