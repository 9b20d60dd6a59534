#cloud-config
# The first of three nodes, at 10.0.0.11: it founds the cluster and runs the gate.
# Fill in the tarball's address and checksum. The CAs are made on the host, so no key is in here.
hostname: ash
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
  - |
    joingate init --dir /etc/joingate --tls-san 10.0.0.11 \
      --endpoints https://10.0.0.11:2379,https://10.0.0.12:2379,https://10.0.0.13:2379
    joingate found --dir /etc/joingate --node-dir /var/lib/joingate --address 10.0.0.11 \
      --owner etcd --start 'systemctl start joingate-etcd'
    chown -R joingate: /etc/joingate
    systemctl enable --now joingate joingate-etcd joingate-renew.timer
