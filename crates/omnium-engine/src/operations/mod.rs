pub(crate) mod alerts;
pub(crate) mod backup;
pub(crate) mod lease;
pub(crate) mod overdue;
pub(crate) mod site;
pub(crate) mod workers;
