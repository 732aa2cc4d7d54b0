//! Putting saved results into the page, each between `<!-- compare NAME -->` and `<!-- end -->`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::jobs::JOBS;
use super::section::{Section, Table};

/// In the order of the jobs.
pub(super) fn saved_sections(folder: &Path) -> Result<Vec<Section>> {
    let mut sections = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "json") {
            let section = serde_json::from_slice::<Section>(&fs::read(&path)?);
            sections.push(section.with_context(|| format!("cannot read {}", path.display()))?);
        }
    }
    sections.retain(|section| JOBS.iter().any(|job| section.name == job.name));
    sections.sort_by_key(|section| JOBS.iter().position(|job| section.name == job.name));
    Ok(sections)
}

pub(super) fn summary(sections: &[Section]) -> Table {
    let mut table = Table::new(["Comparison", "Our advantage", "Job"]);
    for section in sections {
        for headline in &section.headlines {
            table.row([headline.subject.clone(), headline.ratio.clone(), format!("`{}`", section.name)]);
        }
    }
    table
}

pub(super) fn write(path: &Path, sections: &[Section]) -> Result<()> {
    let mut page = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    for section in sections {
        replace(&mut page, &section.name, &section.to_string())?;
    }
    replace(&mut page, "summary", &summary(sections).to_string())?;
    Ok(fs::write(path, page)?)
}

fn replace(page: &mut String, name: &str, text: &str) -> Result<()> {
    let opening = format!("<!-- compare {name} -->\n");
    let start = page.find(&opening).with_context(|| format!("the page has no place for `{name}`"))? + opening.len();
    let length = page[start..].find("<!--").filter(|&next| page[start + next..].starts_with("<!-- end -->"));
    let length = length.with_context(|| format!("the place for `{name}` has no end"))?;
    page.replace_range(start..start + length, &format!("\n{text}\n"));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_place_changes() {
        let mut page =
            "a\n<!-- compare x -->\nold\n<!-- end -->\n<!-- compare y -->\n<!-- compare z -->\n<!-- end -->".to_owned();
        let expected = page.replace("old\n", "\nnew\n\n");
        for _ in 0..2 {
            replace(&mut page, "x", "new\n").unwrap();
            assert_eq!(page, expected);
        }
        assert!(replace(&mut page, "y", "").is_err() && replace(&mut page, "w", "").is_err());
        assert_eq!(page, expected);
    }

    #[test]
    fn the_page_has_a_place_for_every_job() {
        let mut page = fs::read_to_string(crate::workspace::root().join(super::super::PAGE)).unwrap();
        for name in JOBS.map(|job| job.name).into_iter().chain(["summary"]) {
            replace(&mut page, name, "").unwrap();
        }
    }
}
