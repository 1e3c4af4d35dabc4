package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// A reconciler gives its object a finalizer, a ConfigMap and a status. Operators differ in when they log.
type reconciler struct {
	client.Client
	kind                  string
	logsBefore, logsAfter bool
}

func addControllers(mgr manager.Manager) error {
	c := mgr.GetClient()
	for _, r := range []reconciler{{c, "Cache", true, true}, {c, "Queue", true, false}, {c, "Bucket", false, true}} {
		err := builder.ControllerManagedBy(mgr).For(r.newObject()).Owns(&corev1.ConfigMap{}).
			WithOptions(controller.Options{MaxConcurrentReconciles: 4}).Complete(r)
		if err != nil {
			return err
		}
	}
	return nil
}

func (r reconciler) newObject() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": r.kind}}
}

func (r reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	logger, object := log.FromContext(ctx), r.newObject()
	if r.logsBefore {
		logger.Info("Reconciling")
	}
	if err := r.Get(ctx, request.NamespacedName, object); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return reconcile.Result{}, r.converge(ctx, logger, object)
}

func (r reconciler) converge(ctx context.Context, logger logr.Logger, object *unstructured.Unstructured) error {
	if controllerutil.AddFinalizer(object, "example.com/cleanup") {
		if err := r.Update(ctx, object); err != nil {
			return err
		}
	}
	observed, _, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration")
	if observed == object.GetGeneration() {
		return nil
	}
	work(rand.IntN(30))
	name := object.GetName() + "-" + string(object.GetUID()[:5])
	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: name}}
	_, err := controllerutil.CreateOrUpdate(ctx, r, settings, func() error {
		settings.Data = map[string]string{"spec": fmt.Sprint(object.Object["spec"])}
		return controllerutil.SetControllerReference(object, settings, r.Scheme())
	})
	if err != nil {
		return err
	}
	object.Object["status"] = map[string]any{"observedGeneration": object.GetGeneration()}
	if err = r.Status().Update(ctx, object); err == nil && r.logsAfter {
		logger.Info("Updated the status", "generation", object.GetGeneration())
	}
	return err
}

func work(milliseconds int) { time.Sleep(time.Duration(milliseconds) * time.Millisecond) }
