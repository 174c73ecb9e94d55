//! Reading and writing file formats. These run on SQLite alone.

mod draft;
mod layouts;
mod layouts_ical;
mod layouts_sportsml;
mod mappings;
mod odf;
mod pulls_settings;
mod sportsml;
mod tables;
mod workbooks;
mod xml;
