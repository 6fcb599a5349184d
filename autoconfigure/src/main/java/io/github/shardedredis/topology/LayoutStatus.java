package io.github.shardedredis.topology;

import org.jspecify.annotations.Nullable;

import io.github.shardedredis.ring.HashRing;

/**
 * A snapshot of the layout as this instance sees it. Taking one does no I/O.
 *
 * @param ring the ring in force; during a reshard, the one that keys are moving to
 * @param configured the ring that this instance's configuration asks for
 * @param epoch the version of the layout record, or 0 without one
 * @param phase the stage of the layout
 * @param problem why this instance serves nothing, if that is so
 */
public record LayoutStatus(HashRing ring, HashRing configured, long epoch, Phase phase, @Nullable String problem) {

	/**
	 * Returns whether the configuration asks for another layout than the one in force.
	 * @return {@code true} if a reshard is pending
	 */
	public boolean reshardPending() {
		return !this.ring.placesLike(this.configured);
	}

}
