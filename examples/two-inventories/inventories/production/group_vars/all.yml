ansible_gcloud_project: shop-prod
