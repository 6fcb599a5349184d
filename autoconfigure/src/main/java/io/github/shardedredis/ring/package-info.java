/**
 * Maps a key to its shard. Knows nothing of Spring or Redis.
 */
@NullMarked
package io.github.shardedredis.ring;

import org.jspecify.annotations.NullMarked;
