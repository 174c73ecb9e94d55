//! Looks up the inputs that have a `pull`.

use super::{Input, Pull, Settings, Source};
use crate::base::error::InputError;

/// An input that has a `pull`.
#[derive(Clone, Copy)]
pub struct PulledInput<'a> {
    pub settings: &'a Settings,
    pub source: &'a Source,
    pub input: &'a Input,
    pub pull: &'a Pull,
}

impl PulledInput<'_> {
    /// The input's full name: `site/schedule`, or `site` for a source without declared inputs.
    pub fn name(&self) -> String {
        self.source.name_with(&self.input.code)
    }
}

impl Settings {
    pub fn pulled_inputs(&self) -> impl Iterator<Item = PulledInput<'_>> {
        let inputs = self.sources.iter().flat_map(|source| source.inputs.iter().map(move |input| (source, input)));
        inputs.filter_map(|(source, input)| {
            Some(PulledInput { settings: self, source, input, pull: input.pull.as_ref()? })
        })
    }

    /// Finds a pulled input by its name: `SOURCE/INPUT`, or `SOURCE` for a source that has a single input.
    pub fn pulled(&self, name: &str) -> Result<PulledInput<'_>, InputError> {
        let (source, input) = match name.split_once('/') {
            Some((source, input)) => (source, Some(input)),
            None => (name, None),
        };
        let source = self.source(source)?;
        let input = source.input(input)?;
        let Some(pull) = &input.pull else {
            return Err(InputError::new(
                format!("{} is not pulled", input.title),
                "give it a pull table in the settings",
            ));
        };
        Ok(PulledInput { settings: self, source, input, pull })
    }
}
