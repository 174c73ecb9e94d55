//! Enums whose variants have the names that users type.

/// Declares an enum with `ALL`, `name`, `parse`, `read`, `Display`, serde and a JSON Schema, from one list of names.
#[macro_export]
macro_rules! named_enum {
    ($(#[$meta:meta])* $visibility:vis enum $type:ident { $($(#[$doc:meta])* $variant:ident = $name:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        $visibility enum $type { $($(#[$doc])* #[serde(rename = $name)] $variant,)+ }

        #[allow(dead_code, reason = "not every enum needs every method")]
        impl $type {
            pub const ALL: &[Self] = &[$(Self::$variant),+];
            pub const NAMES: &[&str] = &[$($name),+];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)+ }
            }

            pub fn parse(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)+ _ => None }
            }

            /// Parses a name whatever its letter case and spacing. `what` names the kind of thing in the error.
            pub fn read(what: &str, text: &str) -> Result<Self, $crate::base::error::InputError> {
                Self::parse(text)
                    .or_else(|| Self::parse(&$crate::base::text::snake_case(text)))
                    .ok_or_else(|| $crate::base::error::InputError::unknown(what, text, Self::NAMES))
            }
        }

        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string", "enum": Self::NAMES})
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.name())
            }
        }
    };
}

/// Serializes a type as its `Display` text, and deserializes it with its `parse(&str) -> Result<Self, InputError>`.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }
        $crate::base::named_enum::deserialize_from_text!($type);
    };
}

/// Deserializes a type from text with its `parse` function.
macro_rules! deserialize_from_text {
    ($type:ty) => {
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = String::deserialize(deserializer)?;
                Self::parse(&text).map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use deserialize_from_text;
pub(crate) use serde_as_text;
