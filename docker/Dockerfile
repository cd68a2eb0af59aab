# cudaplan itself, for a machine that has Docker and no compiler. From the top of the repository:
#   docker build -f docker/Dockerfile -t cudaplan .
#   docker run --rm --user "$(id -u):$(id -g)" -v "$PWD:/work" cudaplan generate dockerfile
ARG BASE_IMAGE=debian:12-slim

FROM ${BASE_IMAGE} AS build
COPY . /src
# The few libraries that the base lacks travel with the program.
RUN /src/bootstrap build \
 && mkdir /out \
 && cp /src/build/cudaplan /out \
 && ldd /out/cudaplan | awk '/boost|fmt|yaml|crypto|pugixml|re2|toml/ { print $3 }' | xargs cp -L -t /out

FROM ${BASE_IMAGE}
COPY --from=build /out/lib* /usr/local/lib/
COPY --from=build /out/cudaplan /usr/local/bin/
RUN ldconfig
WORKDIR /work
USER nobody
ENTRYPOINT ["cudaplan"]
