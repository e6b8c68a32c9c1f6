package pyindex

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// ListAll lists the releases of several packages concurrently.
func ListAll(ctx context.Context, names []string, list func(context.Context, string) ([]Release, error)) (map[string][]Release, error) {
	const atOnce = 16
	lists := make([][]Release, len(names))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, name := range names {
		group.Go(func() (err error) {
			lists[i], err = list(ctx, name)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	byName := map[string][]Release{}
	for i, name := range names {
		byName[name] = lists[i]
	}
	return byName, nil
}
