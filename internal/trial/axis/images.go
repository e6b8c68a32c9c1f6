package axis

import "github.com/reprobox/reprobox/internal/trial"

// Image is the name of an axis of container images.
const Image = "image"

// OfImages returns an axis of images, in the order given.
func OfImages(refs []string, base trial.Spec) Axis {
	a := Axis{Name: Image}
	for _, ref := range refs {
		base.Environment.Image = ref
		a.Points = append(a.Points, Point{Label: ref, Spec: base, Series: ref, Odds: 1})
	}
	return a
}
