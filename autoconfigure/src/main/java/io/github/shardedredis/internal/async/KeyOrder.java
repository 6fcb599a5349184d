package io.github.shardedredis.internal.async;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.util.ByteArrayWrapper;

import io.github.shardedredis.internal.layout.ActiveLayout;

/**
 * A line for each key, of the unfinished commands that name it. It is not thread-safe.
 *
 * @param <T> what stands in line
 */
final class KeyOrder<T> {

	private final Map<ByteArrayWrapper, Line<T>> lines = new HashMap<>();

	/** Puts a command at the end of each of its keys' lines. */
	@SuppressWarnings("ReferenceEquality")
	List<Place<T>> join(T command, List<ByteArrayWrapper> keys) {
		List<Place<T>> places = new ArrayList<>(keys.size());
		for (ByteArrayWrapper key : keys) {
			Line<T> line = this.lines.computeIfAbsent(key, Line::new);
			Place<T> ahead = line.last;
			// A command that names a key twice must not wait for itself.
			if (ahead == null || ahead.command != command) {
				Place<T> place = new Place<>(line, command);
				if (ahead != null) {
					ahead.behind = place;
					place.ahead = ahead;
				}
				line.last = place;
				places.add(place);
			}
		}
		return places;
	}

	/** Takes a command out of its lines. Its places still tell who was behind it. */
	void leave(List<Place<T>> places) {
		for (Place<T> place : places) {
			if (place.ahead != null) {
				place.ahead.behind = place.behind;
			}
			if (place.behind != null) {
				place.behind.ahead = place.ahead;
			}
			else if (place.ahead != null) {
				place.line.last = place.ahead;
			}
			else {
				this.lines.remove(place.line.key);
			}
		}
	}

	/** What the commands on one key know together. It goes with the last of them. */
	static final class Line<T> {

		private final ByteArrayWrapper key;

		private @Nullable Place<T> last;

		int writes;

		/**
		 * The reads that have been taken off their socket, to go round a paused write.
		 */
		int detours;

		/** The layout under which all keys of its hash tag have moved. */
		@Nullable ActiveLayout tagMovedIn;

		/** When a command that ran by itself was last answered, or 0. */
		long advancedAt;

		private Line(ByteArrayWrapper key) {
			this.key = key;
		}

	}

	/** One command's place in one key's line. */
	static final class Place<T> {

		final Line<T> line;

		private final T command;

		private @Nullable Place<T> ahead;

		private @Nullable Place<T> behind;

		private Place(Line<T> line, T command) {
			this.line = line;
			this.command = command;
		}

		@Nullable T ahead() {
			return (this.ahead != null) ? this.ahead.command : null;
		}

		@Nullable T behind() {
			return (this.behind != null) ? this.behind.command : null;
		}

	}

}
