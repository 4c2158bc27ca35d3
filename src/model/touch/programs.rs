//! The plain reading commands. `None` is a command that may do anything.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::pattern::{Pattern, Syntax};
use super::shell::{self, Command, Joint, Word};
use super::{Touch, fixed_folder};

#[derive(Clone, Copy)]
enum Operands {
    /// They are only text, and so are its options.
    Text,
    /// A second one would be written to.
    AtMostOneFile,
    Files,
    Folders,
    Conditions,
    ScriptAndFiles,
    PatternAndFiles(Syntax),
}

/// Each program, with its harmless options. One that ends with `=` takes a value, and a word that
/// does not begin with `-` stands for each of its letters.
const PROGRAMS: [(&str, Operands, &str); 15] = [
    ("echo printf pwd true false sleep tr basename dirname seq :", Operands::Text, ""),
    ("cat", Operands::Files, "AbeEnstTv --number"),
    ("head tail", Operands::Files, "qv0123456789 -n= -c= --lines= --bytes="),
    ("wc", Operands::Files, "lwcmL --lines --words --bytes --chars"),
    ("nl", Operands::Files, "-b= -w= -s= -n= -v="),
    ("cut", Operands::Files, "s -d= -f= -c= -b="),
    ("sort", Operands::Files, "bdfghnrsuVz -k= -t="),
    ("uniq", Operands::AtMostOneFile, "cdiu"),
    ("cmp tac sha1sum sha256sum md5sum cksum", Operands::Files, ""),
    ("sed", Operands::ScriptAndFiles, "nEr --quiet"),
    ("ls", Operands::Folders, "1aAdFhlpRrsSt --all --color"),
    ("find", Operands::Conditions, FIND),
    ("grep", Operands::PatternAndFiles(Syntax::Basic), GREP),
    ("egrep", Operands::PatternAndFiles(Syntax::Extended), GREP),
    ("rg", Operands::PatternAndFiles(Syntax::Rust), RIPGREP),
];

const FIND: &str = "-name= -iname= -path= -ipath= -regex= -type= -maxdepth= -mindepth= -size= \
    -empty -not -o -or -a -and -prune -print -print0";
const GREP: &str = "abcEFhHiIlLnoPqrRsvwxZ0123456789 -e= -A= -B= -C= -m= --include= --exclude= \
    --exclude-dir= --color --line-number --recursive --ignore-case --files-with-matches";
const RIPGREP: &str = "0acFHiIlnNoPqsSuUvwx -e= -g= -t= -T= -A= -B= -C= -m= -M= --glob= --iglob= \
    --type= --type-not= --max-count= --max-depth= --max-columns= --context= --sort= --color= \
    --files --hidden --no-ignore --no-heading --heading --line-number --with-filename --column \
    --no-filename --no-messages --count --files-with-matches --fixed-strings --ignore-case \
    --smart-case --word-regexp --only-matching --vimgrep --json";

/// Scripts for `sed` that only print lines or replace text. Others can read, write and run.
static PLAIN_SED: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let text = r"(?:[^/\\\[\n]|\\.)*";
    let address = format!(r"(?:\+?\d+|\$|/{text}/)");
    let command = format!(r"(?:{address}(?:,{address})?)?(?:[pdq=]|s/{text}/{text}/[gip]*)");
    Regex::new(&format!(r"^{command}(?:; *{command})*;?$")).ok()
});

pub(super) fn of_script(script: &str, cwd: &Path) -> Option<Vec<Touch>> {
    let commands = shell::parse(script)?;
    let (mut cwd, mut touches) = (cwd.to_owned(), Vec::new());
    for (index, command) in commands.iter().enumerate() {
        let (program, arguments) = command.words.split_first()?;
        let mut folders = ["/bin/", "/usr/bin/"].into_iter();
        let name = folders.find_map(|dir| program.text.strip_prefix(dir)).unwrap_or(&program.text);
        match (name, arguments) {
            ("bash" | "sh" | "zsh", [flag, script]) if ["-c", "-lc"].contains(&&*flag.text) => {
                touches.extend(of_script(&script.text, &cwd)?);
            }
            ("cd", [folder]) if is_sure_move(&commands[index..], folder) => cwd.push(&folder.text),
            _ => touches.extend(of_program(name, arguments, &cwd, command.joint == Joint::Pipe)?),
        }
    }
    Some(touches)
}

/// Whether all that follows a `cd` runs in its folder or not at all.
fn is_sure_move(from_cd: &[Command], folder: &Word) -> bool {
    let joints: Vec<_> = from_cd.iter().map(|command| command.joint).collect();
    let is_plain = !folder.is_glob && !folder.text.starts_with('-');
    is_plain
        && matches!(joints[..], [Joint::Then | Joint::And, Joint::And, ..])
        && joints[1..].iter().all(|joint| matches!(joint, Joint::And | Joint::Pipe))
}

fn of_program(name: &str, words: &[Word], cwd: &Path, is_piped: bool) -> Option<Vec<Touch>> {
    let has_name = |names: &str| names.split(' ').any(|known| known == name);
    let (_, kind, harmless) = PROGRAMS.iter().find(|(names, ..)| has_name(names))?;
    if let Operands::Text = kind {
        let globs = words.iter().filter(|word| word.is_glob);
        return globs.map(|glob| fixed_folder(cwd, &glob.text).map(Touch::AllNames)).collect();
    }
    let arguments = Arguments::parse(words, harmless)?;
    let operands = &arguments.operands[..];
    let read = |files| each(files, cwd, &Touch::Read, &Touch::Folder);
    match kind {
        Operands::Text => None,
        Operands::AtMostOneFile if operands.len() > 1 || words.iter().any(|it| it.is_glob) => None,
        Operands::AtMostOneFile | Operands::Files => read(operands),
        Operands::ScriptAndFiles => {
            let (script, files) = operands.split_first()?;
            (!script.is_glob && PLAIN_SED.as_ref()?.is_match(&script.text)).then(|| read(files))?
        }
        Operands::Folders if arguments.has("-l -s -S -t") => {
            each_or_here(operands, cwd, &Touch::Folder)
        }
        Operands::Folders if arguments.has("-R") => each_or_here(operands, cwd, &Touch::AllNames),
        Operands::Folders if operands.is_empty() => Some(vec![Touch::Names(cwd.into())]),
        Operands::Folders => each(operands, cwd, &Touch::Names, &Touch::AllNames),
        Operands::Conditions => {
            let is_folder = |word: &&Word| !["!", "(", ")"].contains(&&*word.text);
            let folders: Vec<_> = operands.iter().copied().filter(is_folder).collect();
            let touch = if arguments.has("-size -empty") { Touch::Folder } else { Touch::AllNames };
            each_or_here(&folders, cwd, &touch)
        }
        Operands::PatternAndFiles(syntax) => search(&arguments, *syntax, cwd, is_piped),
    }
}

fn search(arguments: &Arguments, usual: Syntax, cwd: &Path, is_piped: bool) -> Option<Vec<Touch>> {
    let mut files = &arguments.operands[..];
    if arguments.has("--files") {
        return each_or_here(files, cwd, &Touch::AllNames);
    }
    let given = arguments.options.iter().filter(|(name, _)| name == "-e");
    let mut alternatives: Vec<_> = given.map(|(_, pattern)| *pattern).collect();
    if alternatives.is_empty() {
        let (pattern, rest) = files.split_first().filter(|(pattern, _)| !pattern.is_glob)?;
        (alternatives, files) = (vec![pattern.text.as_str()], rest);
    }
    if is_piped && files.is_empty() && !arguments.has("-r -R --recursive") {
        return Some(Vec::new());
    }
    // These also tell of files that do not match, or use a syntax that is not read here.
    if arguments.has("-v -L -c -P") {
        return each_or_here(files, cwd, &Touch::Folder);
    }
    let syntax = if arguments.has("-F --fixed-strings") {
        Syntax::Literal
    } else if arguments.has("-E") {
        Syntax::Extended
    } else {
        usual
    };
    let ignores_case = arguments.has("-i -S --ignore-case --smart-case");
    let pattern = Pattern { alternatives, syntax, ignores_case, spans_lines: false };
    each_or_here(files, cwd, &|scope| pattern.search(scope))
}

type Touching<'a> = &'a dyn Fn(PathBuf) -> Touch;

/// A glob touches the folder that holds all of its matches.
fn each(operands: &[&Word], cwd: &Path, named: Touching, glob: Touching) -> Option<Vec<Touch>> {
    let touch = |word: &&Word| {
        if word.is_glob {
            fixed_folder(cwd, &word.text).map(glob)
        } else {
            Some(named(cwd.join(&word.text)))
        }
    };
    operands.iter().filter(|word| word.text != "-").map(touch).collect()
}

fn each_or_here(operands: &[&Word], cwd: &Path, touch: Touching) -> Option<Vec<Touch>> {
    if operands.is_empty() {
        Some(vec![touch(cwd.into())])
    } else {
        each(operands, cwd, touch, touch)
    }
}

#[derive(Default)]
struct Arguments<'a> {
    /// With their values, if they take any.
    options: Vec<(String, &'a str)>,
    operands: Vec<&'a Word>,
}

impl<'a> Arguments<'a> {
    fn parse(words: &'a [Word], harmless: &str) -> Option<Self> {
        let is_listed = |option: &str| harmless.split(' ').any(|known| known == option);
        let takes_value = |option: &str| is_listed(&format!("{option}="));
        let letters = harmless.split(' ').find(|known| !known.starts_with('-')).unwrap_or_default();
        let mut parsed = Self::default();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let text = word.text.as_str();
            let mut next_word = || words.next().filter(|it| !it.is_glob).map(|it| it.text.as_str());
            if text == "--" {
                parsed.operands.extend(words.by_ref());
            } else if text == "-" || !text.starts_with('-') {
                parsed.operands.push(word);
            } else if is_listed(text) {
                parsed.options.push((text.into(), ""));
            } else if takes_value(text) {
                parsed.options.push((text.into(), next_word()?));
            } else if text.starts_with("--") {
                let (name, value) = text.split_once('=')?;
                (takes_value(name) || is_listed(name)).then_some(())?;
                parsed.options.push((name.into(), value));
            } else {
                for (at, letter) in text.char_indices().skip(1) {
                    let option = format!("-{letter}");
                    if takes_value(&option) {
                        let attached = Some(&text[at + 1..]).filter(|value| !value.is_empty());
                        parsed.options.push((option, attached.or_else(&mut next_word)?));
                        break;
                    }
                    letters.contains(letter).then_some(())?;
                    parsed.options.push((option, ""));
                }
            }
        }
        Some(parsed)
    }

    fn has(&self, any_of: &str) -> bool {
        any_of.split(' ').any(|wanted| self.options.iter().any(|(name, _)| name == wanted))
    }
}
