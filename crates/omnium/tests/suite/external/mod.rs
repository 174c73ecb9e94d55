//! omnium beside other real programs and real data: Chromium, sshd, vsftpd, S3 and PostgreSQL clusters. These run once.

mod console;
mod live_data;
mod nodes_postgres;
mod rio;
mod transports;
mod transports_faults;
mod transports_served;
mod transports_servers;
mod transports_webhooks;
mod world_cup;
