FROM node:26-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:26-bookworm-slim
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY --from=build /app/proto proto
COPY deploy/entrypoint.sh /usr/local/bin/numinfo
# A volume mounted here inherits the owner, for DATABASE_URL=sqlite:/data/numinfo.db.
RUN install -d -o node -g node /data

# The node user, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
ENV NODE_ENV=production HOST=0.0.0.0 PORT=9888 SHUTDOWN_DELAY_SECONDS=3
EXPOSE 9888
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.PORT}/health/ready`).then((reply) => process.exit(reply.ok ? 0 : 1))"]
ENTRYPOINT ["numinfo"]
