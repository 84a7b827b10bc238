/** What a request says to the gates that guard one node. The options travel together, from the request to the gate. */
export interface GateOptions {
  /** Consent to disturb an etcd that would go down, or whose health cannot be read. Default: false. */
  acceptEtcdRisk?: boolean;
}

export const gateOptionsOf = ({ acceptEtcdRisk }: GateOptions): GateOptions =>
  acceptEtcdRisk ? { acceptEtcdRisk } : {};
