// This is a controller-runtime operator with a validating webhook. It logs as a new Kubebuilder project does, and
// notes in writes.txt which reconcile made which write, which no ordinary log says.
package main

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

func main() {
	kubeconfig := flag.String("credentials", "", "the kubeconfig file")
	port := flag.Int("webhook-port", 0, "the webhook's port on loopback")
	flag.Parse()
	log.SetLogger(zap.New(zap.UseDevMode(true)))

	writes, err := os.Create("writes.txt")
	check(err)
	config, err := clientcmd.BuildConfigFromFlags("", *kubeconfig)
	check(err)
	config.QPS = -1 // controller-runtime's own loader turns the rate limit off too.
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return notingTransport{next, writes} })

	server := webhook.NewServer(webhook.Options{
		Host: "127.0.0.1", Port: *port, CertDir: ".", CertName: "server.crt", KeyName: "server.key",
	})
	mgr, err := manager.New(config, manager.Options{Metrics: metrics.Options{BindAddress: "0"}, WebhookServer: server})
	check(err)
	mgr.GetWebhookServer().Register("/validate", &admission.Webhook{Handler: admission.HandlerFunc(validate)})
	check(addControllers(mgr))
	check(mgr.Start(signals.SetupSignalHandler()))
}

func validate(ctx context.Context, _ admission.Request) admission.Response {
	log.FromContext(ctx).Info("Checking quota")
	work(700)
	log.FromContext(ctx).Info("Quota suffices")
	return admission.Allowed("")
}

type notingTransport struct {
	next   http.RoundTripper
	writes *os.File
}

func (t notingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	id := controller.ReconcileIDFromContext(request.Context())
	if err == nil && id != "" && request.Method != http.MethodGet {
		_, err = fmt.Fprintln(t.writes, strings.ReplaceAll(fmt.Sprint(id, " ", response.Header.Get("Audit-Id")), "-", ""), request.URL.Path)
	}
	return response, err
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
