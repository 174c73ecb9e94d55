//! OpenSSH, vsftpd, s3s-fs and MinIO, run with no privilege and none of the system's accounts or settings.

use std::ffi::OsStr;
use std::fs;
use std::fs::File;
use std::net::TcpStream;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use super::{ACCESS_KEY, Host, Kind, PASSWORD, installed, unpacked};
use crate::support::eventually;

const NOBODY: u32 = 65534;
const MAX_STARTS: usize = 5;

/// As root, OpenSSH and vsftpd would want folders and accounts of the system's.
pub fn unprivileged(host: &Host, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(host.place.path());
    if host.place.path().metadata().unwrap().uid() == 0 {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

pub fn start(host: &mut Host, more: &str) {
    // Something else may take a free port before the server does.
    for _ in 0..MAX_STARTS {
        host.port = super::net::free_port();
        let mut command = match host.kind {
            Kind::Sftp => sshd(host, more),
            Kind::S3 => s3s_fs(host),
            Kind::Minio => minio(host),
            _ => vsftpd(host, more),
        };
        let log = File::create(host.path("log")).unwrap();
        command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        host.process = Some(command.spawn().unwrap());
        let is_up = eventually("the server starts", || match host.process.as_mut()?.try_wait().unwrap() {
            Some(_) => Some(false),
            None if host.kind == Kind::Minio => host.curl("feeds", &["--request", "PUT"]).map(|_| true),
            None => TcpStream::connect(("127.0.0.1", host.port)).ok().map(|_| true),
        });
        if is_up {
            return;
        }
    }
    panic!("{:?} does not start", host.kind);
}

/// Its one account is in a file of its own, which nss_wrapper shows to it as the system's.
fn sshd(host: &Host, more: &str) -> Command {
    let place = host.place.path().display();
    let disk = host.faulty_disk();
    host.shell(&format!(
        r#"echo "news:$(openssl passwd -6 {PASSWORD}):$(id -u):$(id -g)::{place}/omnium-disk:/bin/sh" >passwd
           echo "news:x:$(id -g):" >group
           for kind in ed25519 ecdsa rsa; do [ -e $kind ] || ssh-keygen -q -N '' -t $kind -b $([ $kind = rsa ] && echo 2048 || echo 256) -f $kind; done"#
    ));
    let mut settings = format!(
        "{more}
        ListenAddress 127.0.0.1:{}
        HostKey {place}/ed25519
        HostKey {place}/ecdsa
        HostKey {place}/rsa
        AuthorizedKeysFile {place}/authorized_keys
        PidFile none
        UsePAM no
        StrictModes no
        PasswordAuthentication yes
        Subsystem sftp /usr/bin/env LD_PRELOAD={} /usr/lib/openssh/sftp-server ${{SFTP_FLAGS:-}}\n",
        host.port,
        disk.display()
    );
    // From OpenSSH 9.8 on, sshd is several programs.
    for (key, path) in [
        ("ModuliFile", "etc/ssh/moduli"),
        ("SshdSessionPath", "usr/lib/openssh/sshd-session"),
        ("SshdAuthPath", "usr/lib/openssh/sshd-auth"),
    ] {
        let file = unpacked("").join(path);
        if file.exists() {
            settings.insert_str(0, &format!("{key} {}\n", file.display()));
        }
    }
    fs::write(host.path("sshd_config"), settings).unwrap();
    let mut command = unprivileged(host, unpacked("usr/sbin/sshd"));
    command.args(["-D", "-e", "-f"]).arg(host.path("sshd_config")).env("LD_PRELOAD", "libnss_wrapper.so");
    command.env("NSS_WRAPPER_PASSWD", host.path("passwd")).env("NSS_WRAPPER_GROUP", host.path("group"));
    command
}

/// Only its anonymous account needs no PAM, and that can be given a password.
fn vsftpd(host: &Host, more: &str) -> Command {
    let place = host.place.path().display();
    let port = host.port;
    let mut settings = format!(
        "listen=YES listen_address=127.0.0.1 listen_port={port} run_as_launching_user=YES seccomp_sandbox=NO
         anonymous_enable=YES secure_email_list_enable=YES email_password_file={place}/passwords delay_failed_login=0
         ftp_username=nobody secure_chroot_dir={place}
         anon_root={place}/omnium-disk anon_umask=022 write_enable=YES anon_upload_enable=YES
         anon_mkdir_write_enable=YES anon_other_write_enable=YES ascii_upload_enable=YES"
    );
    if host.kind == Kind::Ftps {
        host.make_certificates();
        settings += &format!(
            " ssl_enable=YES allow_anon_ssl=YES force_anon_logins_ssl=YES force_anon_data_ssl=YES require_ssl_reuse=YES
             strict_ssl_read_eof=YES ssl_ciphers=HIGH rsa_cert_file={place}/host.pem rsa_private_key_file={place}/host.key"
        );
    }
    // It reads only a file that its own user owns.
    host.shell(&format!(
        "echo {PASSWORD} >passwords; printf '%s\\n' {} {more} >vsftpd.conf",
        settings.replace('\n', " ")
    ));
    let mut command = unprivileged(host, unpacked("usr/sbin/vsftpd"));
    command.arg(host.path("vsftpd.conf")).env("LD_PRELOAD", host.faulty_disk());
    // A test may write it.
    command.env("OPENSSL_CONF", host.path("openssl.cnf"));
    command
}

fn s3s_fs(host: &Host) -> Command {
    let mut command =
        Command::new(installed(&Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("hosts/bin/s3s-fs")));
    command.args(["--host", "127.0.0.1", "--port", &host.port.to_string()]);
    command.args(["--access-key", ACCESS_KEY, "--secret-key", PASSWORD]).arg(host.path("omnium-disk"));
    command.env("LD_PRELOAD", host.faulty_disk()).env("RUST_LOG", "off");
    command
}

fn minio(host: &Host) -> Command {
    let mut command = Command::new(installed(Path::new(&std::env::var_os("OMNIUM_TEST_MINIO").unwrap())));
    command.args(["server", "--quiet", "--address", &format!("127.0.0.1:{}", host.port)]).arg(host.path("minio"));
    command.env("HOME", host.place.path()).envs([
        ("MINIO_ROOT_USER", ACCESS_KEY),
        ("MINIO_ROOT_PASSWORD", PASSWORD),
        ("MINIO_UPDATE", "off"),
        ("MINIO_CALLHOME_ENABLE", "off"),
        ("MINIO_BROWSER", "off"),
    ]);
    command
}
