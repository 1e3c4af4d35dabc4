ARG PYTHON=3.11

# The full image has the C compiler that the core needs.
FROM python:${PYTHON} AS build
COPY . /source
# Profile-guided compilation doubles the build time. `--build-arg OTELCONV_PGO=0` turns it off.
ARG OTELCONV_PGO=1
RUN python -m venv /opt/otelconv && /opt/otelconv/bin/pip install --no-cache-dir /source

FROM python:${PYTHON}-slim
COPY --from=build /opt/otelconv /opt/otelconv
ENV PATH=/opt/otelconv/bin:$PATH
# An install without a working compiler succeeds, and is several times slower.
RUN otelconv --version | grep -F '(compiled)'
USER 65532:65532
ENTRYPOINT ["otelconv"]
CMD ["--help"]
