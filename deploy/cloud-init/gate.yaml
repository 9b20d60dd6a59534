#cloud-config
# The gate, at 10.0.0.10. It is no member, so that the members can come and go.
# Fill in the tarball's address and checksum. The CAs are made on the host, so no key is in here.
package_update: true
# Debian 13 has Node 20.19.
packages: [ca-certificates, curl, nodejs]

runcmd:
  - |
    set -e
    curl -fsSL -o /run/joingate.tgz https://files.example.com/joingate-standalone.tgz
    echo "TARBALL_SHA256  /run/joingate.tgz" | sha256sum --check
    tar -xzf /run/joingate.tgz -C /opt
    ln -s /opt/joingate/dist/joingate.cjs /usr/local/bin/joingate
    cp /opt/joingate/deploy/systemd/joingate* /etc/systemd/system/
    systemd-sysusers /opt/joingate/deploy/systemd/sysusers.conf
  - |
    joingate init --dir /etc/joingate --tls-san 10.0.0.10 \
      --endpoints https://10.0.0.11:2379,https://10.0.0.12:2379,https://10.0.0.13:2379
    echo 'maxVoters: 3' >> /etc/joingate/joingate.yaml
    chown -R joingate: /etc/joingate
    systemctl enable --now joingate joingate-snapshot.timer
