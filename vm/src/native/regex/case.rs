//! Which code units are the same letter under the `i` flag, without `u`.

use std::sync::LazyLock;

/// The sets of units that are one letter. Each ends with its canonical form, and they are sorted by it.
static LETTERS: LazyLock<Vec<Vec<u16>>> = LazyLock::new(|| {
    let mut pairs: Vec<_> = (0..=u16::MAX)
        .map(|unit| (canonical(unit), unit))
        .filter(|(capital, unit)| capital != unit)
        .collect();
    pairs.sort_unstable();
    let letters = pairs.chunk_by(|a, b| a.0 == b.0);
    letters.map(|run| run.iter().map(|pair| pair.1).chain([run[0].0]).collect()).collect()
});

/// The capital, if it is one unit and does not lead into ASCII from outside.
fn canonical(unit: u16) -> u16 {
    let Some(mut capital) = char::from_u32(unit.into()).map(char::to_uppercase) else {
        return unit;
    };
    match (capital.next(), capital.next()) {
        (Some(only), None) if unit < 0x80 || !only.is_ascii() => only.try_into().unwrap_or(unit),
        _ => unit,
    }
}

/// Every form of `unit`, itself included.
pub fn forms_of(unit: u16) -> Vec<u16> {
    let capital = canonical(unit);
    let found = LETTERS.binary_search_by_key(&Some(&capital), |letter| letter.last());
    found.map_or_else(|_| vec![unit], |index| LETTERS[index].clone())
}

/// What a class lacks of the letters that it has some form of. `has` says which of a list of units
/// are in the class.
pub fn missing_forms(has: impl FnOnce(&[u16]) -> Vec<bool>) -> Vec<u16> {
    let found = has(&LETTERS.concat());
    let (mut missing, mut start) = (Vec::new(), 0);
    for letter in LETTERS.iter() {
        let found = &found[start..start + letter.len()];
        if found.contains(&true) {
            missing.extend(letter.iter().zip(found).filter(|(_, has)| !**has).map(|pair| pair.0));
        }
        start += letter.len();
    }
    missing
}
