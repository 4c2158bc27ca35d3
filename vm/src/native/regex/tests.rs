//! The matcher for common patterns agrees with the general one.

use fastrand::Rng;

use super::{NOWHERE, cesu, common, general};

const ATOMS: &str = r"a a b b A k é É 漢 😀 _ 1 - \n . . ^ $ \b \B \d \w \W \s \S \1 \2 \x61 \u00e9 \. [ab] [^a]
    [a-é] [^\W1] [\w-.] [\s\S] [] [^] [\ud83d] [é-漢] [a-] [b-a] ] } { ) \k \0
    \p{L} \P{Ll} [^\p{L}\]] [😀a] [^😀] \P{So} \u{1F600} \u{DE00} \ud83d\ude00 \D";
const OPENINGS: &str = "( ( ( (?: (?: (?= (?! (?<= (?<! (?<x> (?<y>";
const QUANTIFIERS: &str = "* + ? *? +? ?? {2} {0} {1,} {0,2} {1,3}? {2,1} {,2}";
const LETTERS: &str = "aaabbABkK\u{212A}éÉ漢😀😀𐐀ſ_1-. \n\u{2028}";

fn one_of<'a>(random: &mut Rng, words: &'a str) -> &'a str {
    random.choice(words.split_whitespace().collect::<Vec<_>>()).unwrap()
}

fn pattern(random: &mut Rng, depth: u32) -> String {
    let mut source = String::new();
    for _ in 0..random.u8(1..4) {
        if depth > 0 && random.u8(..3) == 0 {
            source += &format!("{}{})", one_of(random, OPENINGS), pattern(random, depth - 1));
        } else {
            source += one_of(random, ATOMS);
        }
        match random.u8(..9) {
            0..3 => source += one_of(random, QUANTIFIERS),
            3 => source += "|",
            _ => {}
        }
    }
    source
}

fn groups(is_found: bool, slots: &[i32]) -> Option<Vec<Option<&[i32]>>> {
    is_found.then(|| slots.chunks(2).map(|pair| (pair[1] != NOWHERE).then_some(pair)).collect())
}

#[test]
fn both_matchers_find_the_same() {
    let (mut random, letters) = (Rng::with_seed(1), LETTERS.chars().collect::<Vec<_>>());
    let mut compared = 0;
    for _ in 0..7000 {
        let (source, flags) =
            (pattern(&mut random, 2), one_of(&mut random, "g g g i m s y ms u u u iu su my uy"));
        let units: Vec<_> = source.encode_utf16().collect();
        let Some((quick, quick_groups)) = common::Pattern::new(&units, flags) else { continue };
        // `regress` can loop for ever on these, so `regexps.js` compares them with Node.
        if quick.may_repeat_nothing() {
            continue;
        }
        let (slow, slow_groups) = general::Pattern::new(&units, flags).expect(&source);
        assert_eq!(quick_groups, slow_groups, "{source}");
        compared += 1;
        let mut ours = vec![0; 2 * quick_groups.count + 2];
        let mut theirs = ours.clone();
        for size in 0..10 {
            let text: String = (0..size).map(|_| letters[random.usize(..letters.len())]).collect();
            let bytes = cesu::from_str(&text);
            let subject = general::Subject::new(&bytes);
            for start in cesu::unit_starts(&bytes).take(3).chain([bytes.len()]) {
                assert_eq!(
                    groups(quick.find(&bytes, start, &mut ours), &ours),
                    groups(slow.find(&subject, start, &mut theirs), &theirs),
                    "/{source}/{flags} on {text:?} from {start}"
                );
            }
        }
    }
    assert!(compared > 2500, "only {compared} patterns were common");
}
