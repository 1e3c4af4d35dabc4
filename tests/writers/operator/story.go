package operator

import (
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
)

// tellStory creates two caches. One comes up; the other hits a storage quota, and comes up on the retry.
func tellStory(c *controller, namespace string) {
	r := &cacheReconciler{c.clock}
	carts, catalog := klog.KRef(namespace, "carts"), klog.KRef(namespace, "catalog")
	for _, event := range []struct {
		after     time.Duration
		cache     klog.ObjectRef
		reconcile reconcileFunc
	}{
		{2 * time.Second, carts, r.create},
		{3 * time.Second, catalog, r.createOverQuota},
		{5 * time.Second, catalog, r.create},
		{2 * time.Second, carts, r.markReady},
		{8 * time.Second, catalog, r.markReady},
		{30 * time.Second, carts, r.scaleUp},
	} {
		c.clock.advance(event.after)
		c.reconcileHandler(event.cache, event.reconcile)
	}
}

type cacheReconciler struct{ clock *clock }

func (r *cacheReconciler) create(log logr.Logger, cache klog.ObjectRef) (time.Duration, error) {
	r.claimStorage(log, cache)
	log.Info("Creating StatefulSet", "replicas", 3, "limits", map[string]string{"cpu": "500m", "memory": "2Gi"})
	r.clock.advance(143 * time.Millisecond)
	log.V(1).Info("Waiting for replicas", "ready", 0, "desired", 3)
	return 10 * time.Second, nil
}

func (r *cacheReconciler) createOverQuota(log logr.Logger, cache klog.ObjectRef) (time.Duration, error) {
	claim := r.claimStorage(log, cache)
	r.clock.advance(655 * time.Millisecond)
	return 0, fmt.Errorf("persistentvolumeclaims %q is forbidden: exceeded quota: storage, "+
		"requested: requests.storage=20Gi, used: requests.storage=20Gi, limited: requests.storage=30Gi", claim)
}

func (r *cacheReconciler) claimStorage(log logr.Logger, cache klog.ObjectRef) string {
	claim := cache.Name + "-data"
	// Operators often reuse "name" for a child object, which repeats the key.
	log.Info("Creating PersistentVolumeClaim", "name", claim, "size", "20Gi")
	r.clock.advance(61 * time.Millisecond)
	return claim
}

func (r *cacheReconciler) markReady(log logr.Logger, cache klog.ObjectRef) (time.Duration, error) {
	log.V(1).Info("Probing members", "members", []string{cache.Name + "-0", cache.Name + "-1", cache.Name + "-2"})
	r.clock.advance(212 * time.Millisecond)
	log.Info("Cache is ready", "ready", 3, "desired", 3)
	r.clock.advance(18 * time.Millisecond)
	return 0, nil
}

func (r *cacheReconciler) scaleUp(log logr.Logger, _ klog.ObjectRef) (time.Duration, error) {
	log.Info("Scaling StatefulSet", "from", 3, "to", 5, "memoryUsed", 0.91)
	r.clock.advance(1340 * time.Millisecond)
	log.Info("Rebalanced shards", "moved", 410, "took", 1340*time.Millisecond)
	return 0, nil
}
