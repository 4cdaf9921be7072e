# A Rembric server. rembric-install wrote this file and never changes it: it is yours to edit.
# Settings go in .env: REMBRIC_ADMIN_TOKEN, REMBRIC_PORT, REMBRIC_BIND, REMBRIC_VERSION and the server's own.
name: rembric

services:
  rembric:
    image: ghcr.io/susomejias/rembric:${REMBRIC_VERSION:-latest}
    container_name: rembric
    restart: unless-stopped
    env_file: .env
    environment:
      # The server would listen on the port from .env, which is meant for the outside of the container.
      REMBRIC_PORT: "8787"
    ports:
      - host_ip: ${REMBRIC_BIND:-127.0.0.1}
        published: ${REMBRIC_PORT:-8787}
        target: 8787
    volumes:
      # The server's user owns a volume from the start. A folder would need root to hand it over.
      - data:/data

volumes:
  data:
