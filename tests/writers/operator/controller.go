package operator

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
)

// controller logs around each reconcile with the keys and messages that controller-runtime uses.
type controller struct {
	log   logr.Logger
	clock *clock
	ids   *rand.Rand
}

// reconcileFunc returns how soon to run again, or zero.
type reconcileFunc func(log logr.Logger, cache klog.ObjectRef) (time.Duration, error)

func (c *controller) start() {
	c.log.Info("Starting EventSource", "source", "kind source: *v1alpha1.Cache")
	c.log.Info("Starting EventSource", "source", "kind source: *v1.StatefulSet")
	c.log.Info("Starting Controller")
	c.clock.advance(104 * time.Millisecond)
	c.log.Info("Starting workers", "worker count", 1)
}

func (c *controller) reconcileHandler(cache klog.ObjectRef, reconcile reconcileFunc) {
	log := c.log.WithValues("Cache", cache, "namespace", cache.Namespace, "name", cache.Name, "reconcileID", c.newID())
	log.V(5).Info("Reconciling")
	switch requeueAfter, err := reconcile(log, cache); {
	case err != nil:
		log.Error(err, "Reconciler error")
	case requeueAfter > 0:
		log.V(5).Info(fmt.Sprintf("Reconcile done, requeueing after %s", requeueAfter))
	default:
		log.V(5).Info("Reconcile successful")
	}
}

// newID returns a version 4 UUID from the seeded source, so that the examples regenerate unchanged.
func (c *controller) newID() string {
	r := c.ids
	return fmt.Sprintf("%08x-%04x-4%03x-%04x-%012x",
		r.Uint32(), r.IntN(1<<16), r.IntN(1<<12), 0x8000|r.IntN(1<<14), r.Int64N(1<<48))
}
