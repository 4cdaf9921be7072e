name: rembric
version: "1"
description: One shared memory for every coding agent on this machine
kind: standalone
