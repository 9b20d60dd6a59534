#cloud-config
# The other two nodes, at 10.0.0.12 and 10.0.0.13. Give each a host name, and start both at once.
# Fill in the tarball's address and checksum, and a token from the founder:
#   joingate token create --dir /etc/joingate --uses 2 --ttl 1h
# User data stays readable from the host, so keep the token short-lived and counted.
package_update: true
# Debian 13 has Node 20.19 and etcd 3.5.
packages: [ca-certificates, curl, nodejs, etcd-server, etcd-client]
bootcmd:
  # The package would start a cluster of its own.
  - [ln, -sf, /dev/null, /etc/systemd/system/etcd.service]

write_files:
  - path: /etc/joingate-node/settings
    content: |
      JOINGATE_SERVER=https://10.0.0.11:9345
      JOINGATE_TOKEN_FILE=/etc/joingate-node/token
  - path: /etc/joingate-node/token
    permissions: '0600'
    content: JOIN_TOKEN

runcmd:
  - |
    set -e
    curl -fsSL -o /run/joingate.tgz https://files.example.com/joingate-standalone.tgz
    echo "TARBALL_SHA256  /run/joingate.tgz" | sha256sum --check
    tar -xzf /run/joingate.tgz -C /opt
    ln -s /opt/joingate/dist/joingate.cjs /usr/local/bin/joingate
    cp /opt/joingate/deploy/systemd/joingate* /etc/systemd/system/
    systemd-sysusers /opt/joingate/deploy/systemd/sysusers.conf
    systemctl daemon-reload
  - systemctl enable --now joingate-join joingate-renew.timer
