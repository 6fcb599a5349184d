/**
 * What is checked and prepared before a reshard begins.
 */
@NullMarked
package io.github.shardedredis.internal.preflight;

import org.jspecify.annotations.NullMarked;
