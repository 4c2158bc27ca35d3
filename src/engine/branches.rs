//! A set of branches, for asking what may depend on any of them.

use std::collections::HashMap;

use crate::model::Branch;

/// Counts its members under each start of their paths that ends with a step or its dot.
#[derive(Default)]
pub struct Branches(HashMap<String, u32>);

impl Branches {
    pub fn add(&mut self, branch: &Branch) {
        for start in starts(branch) {
            *self.0.entry(start.into()).or_default() += 1;
        }
    }

    /// Whether `branch` is a sibling of them all, and so cannot depend on any.
    pub fn are_all_siblings_of(&self, branch: &Branch) -> bool {
        let counts: Vec<u32> =
            starts(branch).map(|start| self.0.get(start).copied().unwrap_or(0)).collect();
        counts.chunks(2).all(|pair| match pair {
            [in_caller, in_combinator] => in_caller == in_combinator,
            in_branch => in_branch == [0],
        })
    }
}

/// For `/1.2/3.4`: nothing, `/1`, `/1.2`, `/1.2/3` and all of it.
fn starts(Branch(path): &Branch) -> impl Iterator<Item = &str> {
    path.match_indices(['/', '.']).map(|(at, _)| &path[..at]).chain([path.as_str()])
}

#[test]
fn a_set_agrees_with_its_members() {
    let paths = ["", "/1.0", "/1.1", "/1.10", "/2.0", "/1.0/1.0", "/1.0/1.1", "/1.1/2.0", "/11.0"]
        .map(|path| Branch(path.into()));
    for (one, two) in paths.iter().flat_map(|one| paths.iter().map(move |two| (one, two))) {
        let mut set = Branches::default();
        set.add(one);
        set.add(two);
        for branch in &paths {
            let expected = one.is_sibling_of(branch) && two.is_sibling_of(branch);
            assert_eq!(set.are_all_siblings_of(branch), expected, "{one:?} {two:?} {branch:?}");
        }
    }
}
