#!/bin/sh
# Prints a new password for each user in nats/, as lines of NAME=VALUE.
# Each starts with a letter, because nats-server reads a leading digit as a number.
set -eu
for user in ROUTE SYSTEM PRODUCER READER NODE DEPLOYER; do
	echo "${user}_PASSWORD=p$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')"
done
