// Temporal has no list of task queues. So each worker leaves a record of its cluster, which `--all-clusters` reads.

export const ANNOUNCEMENT_TYPE = 'announceCluster';

const PREFIX = 'cluster/';
export const announcementId = (cluster: string) => PREFIX + cluster;
export const clusterOfAnnouncement = (id: string) => id.slice(PREFIX.length);
