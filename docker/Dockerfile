# cudaplan itself, for a machine that has Docker and no compiler. From the top of the repository:
#   docker build -f docker/Dockerfile -t cudaplan .
#   docker run --rm --user "$(id -u):$(id -g)" -v "$PWD:/work" cudaplan generate dockerfile
ARG BASE_IMAGE=debian:12-slim

FROM ${BASE_IMAGE} AS build
# './bootstrap package' sets it, and so takes the program that it has just built.
ARG PREBUILT
COPY . /src
RUN [ -n "$PREBUILT" ] || /src/bootstrap portable

FROM ${BASE_IMAGE}
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /src/build/portable/cudaplan /usr/local/bin/
WORKDIR /work
USER nobody
ENTRYPOINT ["cudaplan"]
