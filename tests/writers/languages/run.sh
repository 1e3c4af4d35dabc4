#!/bin/bash
# Logs known values through real loggers, and writes what they print to output/.
#
#     run.sh BUILD_FOLDER [python|java|node|rust|dotnet]...
#
# Every style logs "Order placed" (info), "Stock: low - 3 [café] left" (warning), "Payment failed" (error, with the
# exception "card declined: 51", caused by "no answer") and "Stopped" (info). The style `crash` lets the exception
# end the program. LANGUAGE.times holds the seconds since the epoch between which the language's styles ran.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1" "$here/output"
build=$(cd "$1" && pwd)
shift
export TZ=UTC LC_ALL=C.UTF-8 RUST_BACKTRACE=1 DOTNET_CLI_TELEMETRY_OPTOUT=1

for language in "$@"; do
    cp -r "$here/$language" "$build"
    cd "$build/$language"
    case $language in
    python)
        [ -d site ] || python3 -m pip install --quiet --target site -r requirements.txt
        command="env PYTHONPATH=site python3 writer.py"
        styles="basic dashes spaces brackets kopf loguru json ecs structlog" ;;
    java)
        [ -d lib ] || mvn --quiet dependency:copy-dependencies -DoutputDirectory=lib
        javac -proc:none -cp 'lib/*' Writer.java
        command="java -XX:TieredStopAtLevel=1 -cp .:lib/* Writer"
        styles="log4j strimzi kafka ecs json logback logstash spring spring-ecs quarkus" ;;
    node)
        [ -d node_modules ] || npm install --omit=optional
        command="node writer.js"
        styles="pino bunyan winston" ;;
    rust)
        cargo build --quiet
        command=target/debug/writer
        styles="text colours json json-flat" ;;
    dotnet)
        # The writer needs no package, so the folder itself serves as the package source.
        dotnet build --source . --output bin --disable-build-servers --verbosity quiet
        command="dotnet bin/writer.dll"
        styles="console one-line json" ;;
    esac
    started=$(date +%s)
    for style in $styles crash; do
        $command "$style" 2>&1 | sed "s|$PWD|/app|g" > "$here/output/$language-$style.log"
    done
    echo "$started $(date +%s)" > "$here/output/$language.times"
done
