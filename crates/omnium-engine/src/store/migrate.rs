//! The stored format has a number. Each migration raises it by one, and a released one is never edited.

use omnium_core::refusal::{Code, Refusal};

use super::{Db, Location, cells};

const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];
const FORMAT_TABLE: &str = "omnium_format";

pub(super) fn no_database(location: &Location) -> Refusal {
    let hint = "omnium apply FILE creates it; or name another with --db or OMNIUM_DB";
    Refusal::new(Code::NotFound, format!("there is no omnium database at {location}"), hint)
}

fn format_of(db: &mut Db, location: &Location) -> Result<usize, Refusal> {
    let tables = db.query(db.dialect().list_tables, Vec::new())?;
    if tables.iter().any(|table| table.text(0) == FORMAT_TABLE) {
        return Ok(usize::try_from(db.number("SELECT format FROM omnium_format", Vec::new())?).unwrap_or(usize::MAX));
    }
    if tables.is_empty() || location.locks_rows() {
        return Ok(0);
    }
    Err(Refusal::new(Code::WrongState, format!("{location} is another program's database"), "give --db a new path"))
}

pub(super) fn bring_up_to_date(db: &mut Db, location: &Location, may_migrate: bool) -> Result<(), Refusal> {
    let (format, newest) = (format_of(db, location)?, MIGRATIONS.len());
    let refuse = |hint| {
        Refusal::new(Code::WrongState, format!("{location} has format {format}, and this omnium reads {newest}"), hint)
    };
    match format {
        _ if format == newest => return Ok(()),
        _ if format > newest => return Err(refuse("use the newer omnium that wrote it")),
        _ if may_migrate => db.driver.prepare()?,
        0 => return Err(no_database(location)),
        _ => return Err(refuse("omnium serve or omnium apply migrates it")),
    }
    db.script(db.dialect().begin_write)?;
    db.script(db.dialect().lock_the_rest)?;
    for (index, migration) in MIGRATIONS.iter().enumerate().skip(format_of(db, location)?) {
        let words = db.dialect().ddl.iter();
        db.script(&words.fold((*migration).to_owned(), |sql, (word, own)| sql.replace(word, own)))?;
        db.write("UPDATE omnium_format SET format = ?1", cells![index + 1])?;
    }
    Ok(db.script("COMMIT")?)
}
