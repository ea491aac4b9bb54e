//! Where two documents differ.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use serde_json::Value;

use super::json::Json;
use super::path::{FieldPath, NAMING_FIELDS, Step};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pairing {
    Position,
    /// By a naming field where a list has one, so that dropping volume 0 does not read as renaming it.
    Name,
    /// By name too, and in any other list by what an item holds, as a reader would.
    Content,
}

#[derive(Debug)]
pub struct Difference<'a> {
    /// In the new document, or in the old one for something removed.
    pub path: FieldPath,
    pub old: &'a Value,
    pub new: &'a Value,
    /// For a whole list item that came or went, the field that names it.
    pub named_by: Option<&'static str>,
}

impl Difference<'_> {
    pub fn is_reordering(&self) -> bool {
        self.old.is_array() && self.new.is_array()
    }
}

/// The deepest differences.
pub fn differences<'a>(old: &'a Value, new: &'a Value, pairing: Pairing) -> Vec<Difference<'a>> {
    let mut differ = Differ { pairing, path: FieldPath::default(), found: Vec::new() };
    differ.compare(old, new);
    differ.found
}

struct Differ<'a> {
    pairing: Pairing,
    path: FieldPath,
    found: Vec<Difference<'a>>,
}

/// The items by their value of `key`, if that tells them all apart.
fn by_name<'a>(items: &'a [Value], key: &str) -> Option<HashMap<&'a Value, &'a Value>> {
    let named: HashMap<_, _> = items.iter().filter_map(|item| Some((item.get(key)?, item))).collect();
    (named.len() == items.len()).then_some(named)
}

fn is_shuffled(before: &[Value], after: &[Value]) -> bool {
    before.len() == after.len() && before.iter().collect::<HashSet<_>>() == after.iter().collect()
}

impl<'a> Differ<'a> {
    fn compare(&mut self, old: &'a Value, new: &'a Value) {
        match (old, new) {
            _ if old == new => {}
            (Value::Object(before), Value::Object(after)) => {
                for key in before.keys().chain(after.keys().filter(|key| !before.contains_key(*key))) {
                    self.descend(Step::Key(key.clone()), &old[key], &new[key]);
                }
            }
            // Settings are read one by one, even where their whole map comes or goes.
            (Value::Null, Value::Object(map)) | (Value::Object(map), Value::Null)
                if self.pairing == Pairing::Content
                    && self.path.last_key() == "config"
                    && !map.is_empty() =>
            {
                for key in map.keys() {
                    self.descend(Step::Key(key.clone()), &old[key], &new[key]);
                }
            }
            (Value::Array(_), Value::Array(_)) => self.compare_lists(old, new),
            _ => self.found.push(Difference { path: self.path.clone(), old, new, named_by: None }),
        }
    }

    fn descend(&mut self, step: Step, old: &'a Value, new: &'a Value) {
        self.path.0.push(step);
        self.compare(old, new);
        self.path.0.pop();
    }

    fn compare_lists(&mut self, old: &'a Value, new: &'a Value) {
        let before = old.items();
        let after = new.items();
        let keys: &[&str] = if self.pairing == Pairing::Position { &[] } else { &NAMING_FIELDS };
        if self.pairing == Pairing::Content && is_shuffled(before, after) {
            return self.found.push(Difference { path: self.path.clone(), old, new, named_by: None });
        }
        let Some((key, earlier, later)) =
            keys.iter().find_map(|&key| Some((key, by_name(before, key)?, by_name(after, key)?)))
        else {
            if self.pairing != Pairing::Content || !self.compare_by_content(before, after) {
                for index in 0..before.len().max(after.len()) {
                    self.descend(Step::Index(index), &old[index], &new[index]);
                }
            }
            return;
        };
        let found_before = self.found.len();
        let whole = |path, old, new| Difference { path, old, new, named_by: Some(key) };
        for (index, gone) in before.iter().enumerate().filter(|(_, item)| !later.contains_key(&item[key])) {
            self.found.push(whole(self.path.index(index), gone, &Value::Null));
        }
        for (index, item) in after.iter().enumerate() {
            match earlier.get(&item[key]) {
                Some(same) => self.descend(Step::Index(index), same, item),
                None => self.found.push(whole(self.path.index(index), &Value::Null, item)),
            }
        }
        if self.found.len() == found_before {
            self.found.push(Difference { path: self.path.clone(), old, new, named_by: None });
        }
    }

    /// Sets the equal items aside and pairs the rest in order, an ACL only with one for the same
    /// resource. False if that leaves nothing, as when an item is merely repeated.
    fn compare_by_content(&mut self, before: &'a [Value], after: &'a [Value]) -> bool {
        let found_before = self.found.len();
        let (earlier, later): (HashSet<_>, HashSet<_>) = (before.iter().collect(), after.iter().collect());
        let mut gone: HashMap<&Value, VecDeque<usize>> = HashMap::new();
        for (index, item) in before.iter().enumerate().filter(|(_, item)| !later.contains(item)) {
            gone.entry(&item["resource"]).or_default().push_back(index);
        }
        for (index, item) in after.iter().enumerate().filter(|(_, item)| !earlier.contains(item)) {
            let partner = gone.get_mut(&item["resource"]).and_then(VecDeque::pop_front);
            self.descend(Step::Index(index), partner.map_or(&Value::Null, |index| &before[index]), item);
        }
        for index in gone.into_values().flatten().collect::<BTreeSet<_>>() {
            self.descend(Step::Index(index), &before[index], &Value::Null);
        }
        self.found.len() > found_before
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn pairs_list_items_by_name_or_by_position() {
        let old = json!([{"id": 0, "size": 1}, {"id": 1, "size": 2}]);
        let new = json!([{"id": 1, "size": 3}]);
        let paths = |pairing| {
            crate::base::words::list(differences(&old, &new, pairing).iter().map(|found| &found.path))
        };
        assert_eq!(paths(Pairing::Name), "[0], [0].size");
        assert_eq!(paths(Pairing::Position), "[0].id, [0].size, [1]");
    }
}
