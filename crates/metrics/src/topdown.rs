//! Top-down's tree, of which an analysis measures one share and its parts.

use crate::bind::Recipe;
use crate::error::{Explain, MetricError, error};
use crate::file::Section;

pub(crate) const NAME: &str = "topdown";
const PARTS: &str = include_str!("../data/topdown-parts.toml");

fn parent(recipe: &Recipe) -> Option<&str> {
    recipe.advice.as_ref()?.parent.as_deref()
}

/// As it is typed after `topdown:`.
fn word(name: &str) -> String {
    name.trim().to_lowercase().replace(' ', "-")
}

/// `top` is the first level.
pub(crate) fn parts_of(share: &str, mut top: Section) -> Result<Section, MetricError> {
    let (share, parts) = (word(share), Section::parse("topdown-parts.toml", PARTS)?);
    top.metrics.extend(parts.metrics);
    let parents = Vec::from_iter(top.metrics.iter().filter_map(parent).map(word));
    if !parents.contains(&share) {
        let all = top.metrics.iter().map(|recipe| word(&recipe.name));
        let all = Vec::from_iter(all.filter(|own| parents.contains(own)));
        return Err(error(format!("top-down has no parts of `{share}`"))
            .advise(format!("after `{NAME}:` give one of {}", all.join(", "))));
    }
    top.metrics.retain_mut(|recipe| {
        recipe.is_optional = word(&recipe.name) != share;
        !recipe.is_optional || parent(recipe).is_some_and(|own| word(own) == share)
    });
    top.description = format!("The parts of {}", top.metrics[0].name);
    top.works_on = None;
    top.definitions.extend(parts.definitions);
    top.variants.iter_mut().for_each(|own| own.metrics.clear());
    Ok(top)
}
