# Builds the real programs that the integration tests and benchmarks run. Needs Go and micromamba.
#
# Each build lives in a folder named after what it was made from, and $(CACHE)/bin links to it. So a fresh clone, with
# its new modification times, rebuilds nothing, and a changed version or manifest does.

CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/otelconv

COLLECTOR_MANIFEST := collector-config/builder.yaml
COLLECTOR_VERSION := v0.165.0
VICTORIALOGS_VERSION := v1.52.2
JAEGER_VERSION := v1.75.0
KUBERNETES_VERSION := 1.34.3
ETCD_VERSION := 3.4.16
HELM_VERSION := 4.2.0
PROMETHEUS_VERSION := 2.34.0

COLLECTOR_CHECKSUM := $(firstword $(shell cksum < $(COLLECTOR_MANIFEST)))
COLLECTOR_DIR := $(CACHE)/builds/otelcol-$(COLLECTOR_VERSION)-$(COLLECTOR_CHECKSUM)
VICTORIALOGS_DIR := $(CACHE)/builds/victoria-logs-$(VICTORIALOGS_VERSION)
VLAGENT_DIR := $(CACHE)/builds/vlagent-$(VICTORIALOGS_VERSION)
JAEGER_DIR := $(CACHE)/builds/jaeger-$(JAEGER_VERSION)
CONTROL_PLANE_DIR := $(CACHE)/builds/kubernetes-$(KUBERNETES_VERSION)-etcd-$(ETCD_VERSION)
HELM_DIR := $(CACHE)/builds/helm-$(HELM_VERSION)
PROMETHEUS_DIR := $(CACHE)/builds/prometheus-$(PROMETHEUS_VERSION)
OPERATOR_DIR := $(CACHE)/builds/operator-$(firstword $(shell cat tests/peers/operator/* | cksum))
CONTROL_PLANE_PROGRAMS := kube-apiserver kube-controller-manager kube-scheduler kubectl etcd

PEER_GO := CGO_ENABLED=0 go
# Programs that are large and never timed are compiled without optimisation, which is quicker.
UNOPTIMISED := -gcflags='all=-N -l -dwarf=false'
link_into_bin = mkdir -p $(CACHE)/bin && ln -sf $(1) $(CACHE)/bin/

# $(call build_go_program,PACKAGE,VERSION,FLAGS) builds $@. It goes through a scratch module because
# `go install PACKAGE@VERSION` refuses a module that has replace directives.
define build_go_program
rm -rf $(@D) && mkdir -p $(@D)
cd $(@D) && go mod init peer && go get $(1)@$(2)
cd $(@D) && $(PEER_GO) build -trimpath -ldflags='-s -w' $(3) -o $@ $(1)
endef

# $(call install_conda_packages,PACKAGES) installs them into the folder of $@, and creates $@ once they are complete.
define install_conda_packages
rm -rf $(@D)
micromamba create --yes --quiet --prefix $(@D) --channel conda-forge $(1)
touch $@
endef

.PHONY: peers collector victorialogs vlagent jaeger control-plane helm prometheus operator writer-logs operator-logs

peers: collector victorialogs jaeger control-plane helm prometheus operator

collector: $(COLLECTOR_DIR)/otelcol
	@$(call link_into_bin,$<)

victorialogs: $(VICTORIALOGS_DIR)/victoria-logs
	@$(call link_into_bin,$<)

# Only the benchmarks run vlagent, so `peers` leaves it out.
vlagent: $(VLAGENT_DIR)/vlagent
	@$(call link_into_bin,$<)

jaeger: $(JAEGER_DIR)/jaeger
	@$(call link_into_bin,$<)

control-plane: $(CONTROL_PLANE_DIR)/installed
	@$(call link_into_bin,$(addprefix $(CONTROL_PLANE_DIR)/bin/,$(CONTROL_PLANE_PROGRAMS)))

helm: $(HELM_DIR)/installed
	@$(call link_into_bin,$(HELM_DIR)/bin/helm)

prometheus: $(PROMETHEUS_DIR)/installed
	@$(call link_into_bin,$(PROMETHEUS_DIR)/bin/prometheus)

operator: $(OPERATOR_DIR)/operator
	@$(call link_into_bin,$<)

writer-logs:
	cd tests/writers && TZ=UTC $(PEER_GO) run -trimpath . fixtures output

operator-logs:
	cd tests/writers && $(PEER_GO) run -trimpath . operator ../../examples/logs

$(COLLECTOR_DIR)/otelcol:
	rm -rf $(@D) && mkdir -p $(@D)
	cd $(@D) && $(PEER_GO) run go.opentelemetry.io/collector/cmd/builder@$(COLLECTOR_VERSION) \
		--config $(abspath $(COLLECTOR_MANIFEST))

$(VICTORIALOGS_DIR)/victoria-logs:
	$(call build_go_program,github.com/VictoriaMetrics/VictoriaLogs/app/victoria-logs,$(VICTORIALOGS_VERSION))

$(VLAGENT_DIR)/vlagent:
	$(call build_go_program,github.com/VictoriaMetrics/VictoriaLogs/app/vlagent,$(VICTORIALOGS_VERSION))

$(JAEGER_DIR)/jaeger:
	$(call build_go_program,github.com/jaegertracing/jaeger/cmd/jaeger,$(JAEGER_VERSION),$(UNOPTIMISED))

$(OPERATOR_DIR)/operator:
	cd tests/peers/operator && $(PEER_GO) build -trimpath -ldflags='-s -w' $(UNOPTIMISED) -o $@ .

$(CONTROL_PLANE_DIR)/installed:
	$(call install_conda_packages,kubernetes-server=$(KUBERNETES_VERSION) kubernetes-client=$(KUBERNETES_VERSION) \
		etcd=$(ETCD_VERSION))

$(HELM_DIR)/installed:
	$(call install_conda_packages,kubernetes-helm=$(HELM_VERSION))

$(PROMETHEUS_DIR)/installed:
	$(call install_conda_packages,prometheus=$(PROMETHEUS_VERSION))
