//! Which pages a pulled input has, and when each is to be read.

mod page;
mod schedule;

pub use self::page::{Page, Pages, Stage};
pub use self::schedule::{Due, LastRead, Outcome, Request, Wish, due, held_until};
use crate::fault::Fault;
use crate::settings::{Input, Pull, Settings, Source};

/// An input that has a `pull`.
#[derive(Clone, Copy)]
pub struct Pulled<'a> {
    pub settings: &'a Settings,
    pub source: &'a Source,
    pub input: &'a Input,
    pub pull: &'a Pull,
}

impl Settings {
    pub fn pulled_inputs(&self) -> impl Iterator<Item = Pulled<'_>> {
        let inputs = self.sources.iter().flat_map(|source| source.inputs.iter().map(move |input| (source, input)));
        inputs.filter_map(|(source, input)| Some(Pulled { settings: self, source, input, pull: input.pull.as_ref()? }))
    }

    /// `name` is `SOURCE/INPUT`, or `SOURCE` for one that has a single input.
    pub fn pulled(&self, name: &str) -> Result<Pulled<'_>, Fault> {
        let (source, input) = name.split_once('/').map_or((name, None), |(source, input)| (source, Some(input)));
        let source = self.source(source)?;
        let input = source.input(input)?;
        let not_pulled =
            || Fault::new(format!("{} is not pulled", input.title), "give it a pull table in the settings");
        Ok(Pulled { settings: self, source, input, pull: input.pull.as_ref().ok_or_else(not_pulled)? })
    }
}

impl Pulled<'_> {
    /// `site/schedule`, or `site` for a source without declared inputs.
    pub fn name(&self) -> String {
        self.source.name_with(&self.input.code)
    }
}
