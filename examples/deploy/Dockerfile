# A Node service under lagtrace. Put the archive that `scripts/package` has built for the image's
# platform beside this file: linux-x64-gnu here, or linux-x64-musl for node:24-alpine.
FROM node:24-slim

ADD lagtrace-*-linux-x64-gnu.tar.gz /opt/
RUN ln -s /opt/lagtrace-*/lagtrace /usr/local/bin/lagtrace && install -d -o node /var/lib/lagtrace

WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --omit=dev
COPY . .

USER 1000
VOLUME /var/lib/lagtrace
EXPOSE 3000 9753
ENTRYPOINT ["lagtrace", "record", "--quiet", "--append", "--listen", "0.0.0.0:9753", \
  "--stall-log", "/dev/stderr", "-o", "/var/lib/lagtrace/app.lagtrace", "--"]
CMD ["node", "server.js"]
