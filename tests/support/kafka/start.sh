#!/usr/bin/env bash
# Usage: start.sh FOLDER BROKER_PORT CONTROLLER_PORT HOST_NAME MORE_TOPICS
# Starts one Kafka node on loopback, with mutual TLS, and prints "ready". It stops when standard input closes.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
tools=$(cd "$here/../../.." && pwd)/target/kafka
if [[ ! -x $tools/jdk/bin/java ]]; then
  micromamba create --yes --quiet --prefix "$tools/jdk" --override-channels --channel conda-forge openjdk=21 maven openssl >&2
fi
if [[ ! -d $tools/jars ]]; then
  # A Maven of the machine's own knows its mirrors and their certificates.
  maven=$(command -v mvn || echo "$tools/jdk/bin/mvn")
  PATH=$PATH:$tools/jdk/bin "$maven" --quiet --file "$here/pom.xml" dependency:copy-dependencies -DoutputDirectory="$tools/partial" >&2
  mv "$tools/partial" "$tools/jars"
fi
export PATH=$tools/jdk/bin:$PATH
cd "$1"

new_key() { openssl req -newkey rsa:2048 -nodes -keyout "$1.key" -subj "/CN=$1" "${@:2}" 2>/dev/null; }
new_key ca -x509 -out ca.crt
new_key stranger -x509 -out stranger.crt
for name in node operator; do
  new_key "$name" -x509 -CA ca.crt -CAkey ca.key -out "$name.crt" \
    -addext basicConstraints=CA:FALSE -addext "subjectAltName=DNS:$4,IP:127.0.0.1"
done
cat node.key node.crt >node.pem

cat >client.properties <<END
bootstrap.servers=127.0.0.1:$2
security.protocol=SSL
ssl.keystore.type=PEM
ssl.keystore.location=node.pem
ssl.truststore.type=PEM
ssl.truststore.location=ca.crt
END
cat client.properties - >node.properties <<END
node.id=0
process.roles=broker,controller
listeners=BROKERS://127.0.0.1:$2,CONTROLLERS://127.0.0.1:$3
listener.security.protocol.map=BROKERS:SSL,CONTROLLERS:SSL
inter.broker.listener.name=BROKERS
controller.listener.names=CONTROLLERS
controller.quorum.voters=0@127.0.0.1:$3
ssl.client.auth=required
log.dirs=$PWD/data
END
java=(java -Xmx512m -cp "$tools/jars/*")
"${java[@]}" kafka.tools.StorageTool format --cluster-id AAAAAAAAAAAAAAAAAAAAAQ --config node.properties >&2
"${java[@]}" kafka.Kafka node.properties >kafka.log 2>&1 </dev/null &
broker=$!
trap 'kill -KILL $broker' EXIT
"${java[@]}" "$here/MakeTopics.java" client.properties "$5" >&2
echo ready
cat >/dev/null
