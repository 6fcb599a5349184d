/**
 * The layout in force, and its record on the shards.
 */
@NullMarked
package io.github.shardedredis.topology;

import org.jspecify.annotations.NullMarked;
